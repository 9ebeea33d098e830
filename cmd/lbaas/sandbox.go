package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lbaas-project/lbaas/clients/cli"
	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine"
	"github.com/lbaas-project/lbaas/lbengine/cloud"
	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/sandbox"
)

// startSandbox starts the stand-in for AWS, and points place and endpoints at it.
func startSandbox(dir string, place *cloud.Options, endpoints *cli.Endpoints) (*sandbox.Sandbox, error) {
	if place.VPC = cmp.Or(place.VPC, sandbox.VPC); place.VPC != sandbox.VPC {
		return nil, fmt.Errorf("--vpc %s is not in the sandbox, whose VPC is %s; leave out --vpc or --sandbox", place.VPC, sandbox.VPC)
	}
	sb, err := sandbox.New(sandbox.Options{Dir: dir})
	if err != nil {
		return nil, err
	}
	if endpoints.AWS, err = sb.Listen(""); err == nil {
		err = sb.StartTraffic()
	}
	if err != nil {
		return nil, errors.Join(err, sb.Close())
	}
	// AWS's defaults of 20 and 50 would cut short anyone who tries lbaas at scale.
	sb.SetQuotas(sandbox.Quotas{ELBs: 10_000, NLBs: 10_000, TargetGroups: 100_000})
	endpoints.DNS = sb.DNSAddress()
	place.StandIn = &cloud.StandIn{URL: endpoints.AWS, Region: sandbox.Region}
	return sb, nil
}

// registerSampleClusters gives blue and green their nodes, unless they are known.
func registerSampleClusters(ctx context.Context, engine *lbengine.Engine) error {
	known := model.Map(engine.Clusters(), (*lbaasv1.Cluster).GetName)
	for _, cluster := range model.Without([]string{"blue", "green"}, known) {
		nodes := model.Map(slices.Sorted(slices.Values(sandbox.Nodes(cluster))), func(id string) model.Node { return model.Node{InstanceID: id} })
		if _, err := engine.SetNodes(ctx, model.Caller{Key: model.ClaimKey{Cluster: cluster}}, nodes); err != nil && ctx.Err() == nil {
			return err
		}
	}
	return nil
}

func welcome(w io.Writer, dataDir string, e cli.Endpoints) {
	lbaas := os.Args[0]
	if strings.Contains(lbaas, "go-build") { // where go run keeps its binaries
		lbaas = "go run ./cmd/lbaas"
	}
	var setUp string
	if dataDir != cli.DefaultDataDir() {
		if absolute, err := filepath.Abs(dataDir); err == nil {
			dataDir = absolute
		}
		setUp = "  export LBAAS_DATA_DIR='" + strings.ReplaceAll(dataDir, "'", `'\''`) + "'\n"
	}
	fmt.Fprintf(w, `
SANDBOX: AWS is simulated on this machine. Nothing here reaches a real account.

  gRPC %[3]s   REST http://%[4]s   simulated AWS %[5]s   DNS %[6]s

In another terminal, have clusters blue and green share one ELB:

%[2]s  %[1]s apply -f examples/web.yaml --cluster blue
  %[1]s apply -f examples/web.yaml --cluster green
  %[1]s describe shop/web --cluster green --live

Then curl the local address that they print, a few times, and both answer.
examples/nlb.yaml does the same with an NLB, for TCP and UDP.

The status page is at http://%[4]s/status/; sign in with the token in
%[7]s

`, lbaas, setUp, e.GRPC, e.HTTP, e.AWS, e.DNS, cli.TokenFile(dataDir))
}
