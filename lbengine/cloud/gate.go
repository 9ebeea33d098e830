package cloud

import (
	"context"
	"net"
	"net/http"
	"slices"

	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/smithy-go/middleware"

	"github.com/lbaas-project/lbaas/lbengine/model"
)

// Gate says whether this server may still call AWS. Once shut, it stays shut.
type Gate interface {
	// Check returns an error from the moment that the gate is shut.
	Check() error
	// Context ends soon after that.
	Context() context.Context
}

// Behind returns a Cloud for the same scope and budgets, with nothing cached,
// that asks the gate before every attempt.
func (c *Cloud) Behind(gate Gate) *Cloud {
	cfg, g := c.config.Copy(), gated{gate}
	cfg.APIOptions = append(slices.Clip(cfg.APIOptions), func(stack *middleware.Stack) error {
		return stack.Finalize.Insert(middleware.FinalizeMiddlewareFunc("Gate", g.admit), "Pace", middleware.After)
	})
	if client, ok := cfg.HTTPClient.(*awshttp.BuildableClient); ok {
		// Unless it is frozen, each service's client may replace its dialer.
		cfg.HTTPClient = client.WithTransportOptions(g.guard).Freeze()
	}
	server := Cloud{Deployment: c.Deployment, config: cfg, pacer: c.pacer}
	return server.In(c.Scope, model.Role{})
}

type gated struct{ Gate }

// admit refuses an attempt, or cuts it short when the gate shuts. A fixed
// deadline would fail slow calls that renewals have made safe meanwhile.
func (g gated) admit(ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler) (
	out middleware.FinalizeOutput, metadata middleware.Metadata, err error,
) {
	if err := g.Check(); err != nil {
		return out, metadata, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(g.Context(), cancel)()
	return next.HandleFinalize(ctx, in)
}

// guard checks again at each write to a socket, since a process may be frozen
// while an admitted attempt is being signed or connected.
func (g gated) guard(t *http.Transport) {
	dial := t.DialContext
	t.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return gatedConn{conn, g}, nil
	}
}

type gatedConn struct {
	net.Conn
	gate Gate
}

func (c gatedConn) Write(p []byte) (int, error) {
	if err := c.gate.Check(); err != nil {
		return 0, err
	}
	return c.Conn.Write(p)
}
