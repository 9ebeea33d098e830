// Package e2e drives the built lbaas binary through its public API, and checks
// the outcome in AWS through the SDK. The same scenarios run against the
// sandbox, moto or a real account; docs/testing.md has the commands.
//
// It imports none of the engine: what AWS should hold is written out here.
package e2e

import (
	"context"
	"flag"
	"log"
	"os"
	"os/signal"
	"syscall"
	"testing"

	"github.com/lbaas-project/lbaas/e2e/internal/rig"
)

// Targets are chosen by flags, since a variable left set could opt in by accident.
var (
	motoURL      = flag.String("moto", "", "run against the moto server at this loopback `URL`")
	realAWS      = flag.Bool("real-aws", false, "run against the account of the SDK's standard chain, which costs money")
	vpc          = flag.String("vpc", "", "with -real-aws: the VPC's `id`")
	instances    = flag.String("instances", "", "with -real-aws: two or more instance `ids`, between commas")
	zone         = flag.String("zone", "", "with -real-aws, optional: a public hosted zone's `name`")
	certificates = flag.String("certificates", "", "with -real-aws, optional: two certificate `ARNs`, between commas")
	awsCLI       = flag.String("aws-cli", "", "`path` of an aws CLI, to check the sandbox's wire format with")
)

// interrupted ends on Ctrl-C, so that scenarios fail and clean up.
var interrupted context.Context

func TestMain(m *testing.M) {
	flag.Parse()
	widenParallelism()

	var stop context.CancelFunc
	interrupted, stop = signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(interrupted, stop) // a second signal ends the process at once

	rig.Main(m)
}

// widenParallelism replaces the default of one test per core, since scenarios
// mostly wait. A real account's quotas and rates allow only a few.
func widenParallelism() {
	width := "16"
	if *realAWS {
		width = "3"
	}
	flag.Visit(func(f *flag.Flag) {
		if f.Name == "test.parallel" {
			width = f.Value.String()
		}
	})
	if err := flag.Set("test.parallel", width); err != nil {
		log.Fatal(err)
	}
}
