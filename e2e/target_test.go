package e2e

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"

	"github.com/lbaas-project/lbaas/e2e/internal/rig"
	"github.com/lbaas-project/lbaas/sandbox"
)

// target is the AWS that a scenario runs against.
type target struct {
	config aws.Config // for the scenario's own calls
	env    []string   // the whole environment of child processes

	vpc          string
	blue, green  []string // the instances of two clusters
	zone         string
	certificates []string

	// lacks says why the target cannot show a feature.
	lacks map[feature]string
	// lag is how long a read may miss a write. A stand-in has none, so there a
	// call that returns before its work is done fails the scenario.
	lag time.Duration
	// patience is how long work in the background may take.
	patience time.Duration

	calls   *tap             // nil on real AWS
	sandbox *sandbox.Sandbox // nil elsewhere
}

// feature is something that not every target can show.
type feature int

const (
	traffic feature = iota
	faults
	scopes
	callLog
	hostedZone
	twoCertificates
	logBucket
	backendProtocol
	nameConflicts
	recreatedRecords
	editedTLS
	oneZone
	movedNodePorts
)

func newTarget(t *testing.T, k kind) target {
	t.Helper()
	switch {
	case *realAWS && *motoURL != "":
		t.Fatal("-real-aws and -moto each name a target; give one")
	case *realAWS:
		return rig.Must(realAccount())(t)
	case *vpc+*instances+*zone+*certificates != "":
		t.Fatal("-vpc, -instances, -zone and -certificates describe a real account; add -real-aws, or leave them out")
	case *motoURL != "":
		return motoTarget(t, k)
	}
	return sandboxTarget(t)
}

// sandboxTarget hosts a new sandbox in the test process, so that its ELBs
// outlive the server.
func sandboxTarget(t *testing.T) target {
	t.Helper()
	sb := rig.Must(sandbox.New(sandbox.Options{}))(t)
	t.Cleanup(func() { rig.Check(t, sb.Close()) })
	rig.Check(t, sb.StartTraffic())
	return target{
		vpc:          sandbox.VPC,
		blue:         sandbox.Nodes("blue"),
		green:        sandbox.Nodes("green"),
		zone:         sandbox.Zone,
		certificates: []string{sandbox.Certificate, sandbox.SecondCertificate},
		sandbox:      sb,
	}.standIn(t, rig.Must(sb.Listen(""))(t), sb)
}

// standIn completes a target that is served both at url and by handler. Child
// processes reach it through a tap, and inherit nothing that could lead them to
// a real account.
func (tg target) standIn(t *testing.T, url string, handler http.Handler) target {
	t.Helper()
	tg.calls = &tap{next: handler}
	tapped := httptest.NewServer(tg.calls)
	t.Cleanup(tapped.Close)

	tg.config, tg.patience = standInConfig(url), 2*time.Minute
	tg.env = rig.StandInEnv(t, tapped.URL, tg.config.Region)
	return tg
}

func standInConfig(url string) aws.Config {
	return aws.Config{
		Region:       "us-east-1",
		BaseEndpoint: &url,
		Credentials:  credentials.NewStaticCredentialsProvider("fake", "fake", ""),
	}
}

func (tg target) bothClusters() []string { return slices.Concat(tg.blue, tg.green) }
