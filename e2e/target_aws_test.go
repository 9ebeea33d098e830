package e2e

import (
	"errors"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/config"

	"github.com/lbaas-project/lbaas/e2e/internal/rig"
)

// realAccount is the user's own, as the flags describe it.
var realAccount = sync.OnceValues(func() (target, error) {
	nodes := slices.Compact(rig.Sorted(commaList(*instances)))
	if *vpc == "" || len(nodes) < 2 {
		return target{}, errors.New("-real-aws needs -vpc, and -instances with two or more of its instances")
	}
	tg := target{
		// The user's settings for a real lbaas must not reach the one under test.
		env:          slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "LBAAS_") }),
		vpc:          *vpc,
		blue:         nodes[:len(nodes)/2],
		green:        nodes[len(nodes)/2:],
		zone:         strings.ToLower(strings.TrimSuffix(*zone, ".")),
		certificates: commaList(*certificates),
		lag:          time.Minute,
		patience:     15 * time.Minute, // AWS holds on to a deleted ELB's groups for some minutes
		lacks: map[feature]string{
			traffic:   "it needs the sandbox's sample nodes",
			faults:    "it needs the sandbox to fail a call",
			scopes:    "it needs the sandbox's other accounts",
			callLog:   "calls to real AWS are not tapped",
			logBucket: "it needs an S3 bucket",
		},
	}
	if tg.zone == "" {
		tg.lacks[hostedZone] = "no -zone was given"
	}
	if len(tg.certificates) < 2 {
		tg.lacks[twoCertificates] = "-certificates does not name two"
	}
	var err error
	tg.config, err = config.LoadDefaultConfig(interrupted, config.WithRetryMaxAttempts(10))
	return tg, err
})

func commaList(s string) []string { return strings.Fields(strings.ReplaceAll(s, ",", " ")) }
