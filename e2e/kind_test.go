package e2e

import (
	"context"
	"testing"
)

// kind is a value of aws-load-balancer-type.
type kind string

const (
	classic kind = "classic"
	nlb     kind = "nlb"
)

func eachKind(t *testing.T, test func(*testing.T, kind)) {
	t.Helper()
	t.Parallel()
	for _, k := range []kind{classic, nlb} {
		t.Run(string(k), func(t *testing.T) { test(t, k) })
	}
}

func pick[T any](k kind, forClassic, forNLB T) T {
	if k == nlb {
		return forNLB
	}
	return forClassic
}

// balancers are an account's load balancers of one kind, by name.
type balancers interface {
	// names returns those that have the deployment's tag.
	names(ctx context.Context) ([]string, error)
	// read leaves out of the shape what is read alike for both kinds.
	read(ctx context.Context, name string) (shape, address, error)
	tags(ctx context.Context, name string) (map[string]string, error)
	remove(ctx context.Context, name string) error
	deregister(ctx context.Context, name, instance string) error
	// tamper deletes the listener on port 81 and the tag "team", registers a green
	// node, and changes the health check and an attribute.
	tamper(s *scenario, name string)
}

// address is what an alias must name.
type address struct{ dnsName, zoneID string }
