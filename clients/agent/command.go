package agent

import (
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/keepalive"
	"k8s.io/klog/v2"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/lbaas-project/lbaas/clients"
	"github.com/lbaas-project/lbaas/clients/internal/envflag"
	"github.com/lbaas-project/lbaas/clients/internal/transport"
	"github.com/lbaas-project/lbaas/clients/internal/version"
	"github.com/lbaas-project/lbaas/internal/credential"
)

// config is what lbaas-agent is told.
type config struct {
	cluster, server, tokenFile string
	transport                  transport.Flags
	kubeconfig                 string
	defaultClass, leaderElect  bool
	healthAddr, metricsAddr    string
	logLevel                   slog.Level
}

// Command returns the lbaas-agent command, which runs until its context ends.
func Command() *cobra.Command {
	var c config
	cmd := &cobra.Command{
		Use:     name,
		Short:   "Give this cluster's Services load balancers from an lbaas server",
		Example: "  lbaas-agent --cluster blue --server lbaas.example.com:7070 --token-file token",
		Version: version.String(),
		Args:    cobra.NoArgs,
		PreRunE: func(cmd *cobra.Command, _ []string) error { return errors.Join(envflag.Read(cmd), c.check()) },
		RunE: func(cmd *cobra.Command, _ []string) error {
			log := logr.FromSlogHandler(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: c.logLevel}))
			ctrllog.SetLogger(log)
			klog.SetLogger(log)
			server, err := c.dial()
			if err != nil {
				return err
			}
			defer server.Close()
			return run(cmd.Context(), c, server)
		},
		SilenceUsage: true,
	}
	f := cmd.Flags()
	f.StringVar(&c.cluster, "cluster", "", "this cluster's `name`; to adopt ELBs, its id in their kubernetes.io/cluster/ tag")
	f.StringVar(&c.server, "server", "", "the server's gRPC `HOST:PORT`")
	f.StringVar(&c.tokenFile, "token-file", "", "the `file` that holds the token")
	c.transport.Add(f)
	f.StringVar(&c.kubeconfig, "kubeconfig", "", "the `file` that leads to the cluster (default: kubectl's, else the pod's service account)")
	f.BoolVar(&c.defaultClass, "default-class", false, "also serve Services with no loadBalancerClass")
	f.BoolVar(&c.leaderElect, "leader-elect", true, "act only while holding the lease "+name+" in the agent's namespace")
	f.StringVar(&c.healthAddr, "health-addr", "", "`address` to serve /healthz and /readyz on (default: none)")
	f.StringVar(&c.metricsAddr, "metrics-addr", "", "`address` to serve /metrics on (default: none)")
	f.TextVar(&c.logLevel, "log-level", slog.LevelInfo, "`level`: debug, info, warn or error")
	envflag.Name(cmd)
	return cmd
}

func (c *config) check() error {
	need := func(flag, value, what string) error {
		if value != "" {
			return nil
		}
		return fmt.Errorf("--%s is missing; give %s", flag, what)
	}
	return errors.Join(
		need("cluster", c.cluster, "this cluster's name"),
		need("server", c.server, "the lbaas server's HOST:PORT"),
		need("token-file", c.tokenFile, "the file that holds this cluster's token"))
}

// token reads the file for each call, since the kubelet replaces a pod's tokens.
func (c *config) token() (string, error) {
	token, err := credential.ReadFile(c.tokenFile)
	if err != nil {
		return "", fmt.Errorf("no token in --token-file %s: %w", c.tokenFile, err)
	}
	return token, nil
}

func (c *config) dial() (*clients.Client, error) {
	token, err := c.token()
	if err != nil {
		return nil, err
	}
	redial := backoff.DefaultConfig
	redial.MaxDelay = maxReconnectDelay
	opts := []clients.Option{clients.WithTokenSource(c.token), clients.WithDialOptions(
		grpc.WithUnaryInterceptor(interceptCall),
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: redial, MinConnectTimeout: 20 * time.Second}),
		// An idle watch would never learn that the server's machine has gone.
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 30 * time.Second}),
		// Left to grow, the window would buffer every claim's instances at once.
		grpc.WithStaticStreamWindowSize(256<<10),
	)}
	return clients.Dial(c.server, token, c.transport.Options(opts...)...)
}
