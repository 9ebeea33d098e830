package main

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"

	"golang.org/x/sync/errgroup"

	"github.com/lbaas-project/lbaas/lbengine"
	"github.com/lbaas-project/lbaas/lbengine/cloud"
	"github.com/lbaas-project/lbaas/replica"
	"github.com/lbaas-project/lbaas/server"
)

// runReplica follows, and runs an engine for each term that it wins.
func (d *daemon) runReplica(ctx context.Context) error {
	rpc, rpcErr := d.advertised(d.api.GRPC)
	rest, restErr := d.advertised(d.api.HTTP)
	roots, rootsErr := d.replicaRoots()
	if err := cmp.Or(rpcErr, restErr, rootsErr); err != nil {
		return err
	}
	client, err := d.etcd.dial(ctx, d.deployment)
	if err != nil {
		return err
	}
	defer client.Close()
	// A follower connects too, so that wrong credentials do not wait for a
	// failover to show, and a failover does not wait for AWS.
	aws, err := cloud.Connect(ctx, d.place)
	if err != nil {
		return err
	}
	if err := os.WriteFile(d.replicaMarker(), nil, 0o600); err != nil {
		return fmt.Errorf("--data-dir: %w", err)
	}
	self := replica.New(client, replica.Options{
		Prefix: d.etcd.prefix(d.deployment), Address: replica.Address{GRPC: rpc, HTTP: rest}, TLS: d.api.TLS != nil,
		Key: []byte(d.key), AdminToken: d.adminToken, Log: d.api.Log,
	})

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	relay, err := server.StartRelay(ctx, self, roots, d.api)
	if err != nil {
		return err
	}
	defer relay.Wait()
	g, ctx := errgroup.WithContext(ctx)
	g.Go(func() error { defer cancel(); return d.announce(ctx, aws.Scope) })
	g.Go(func() error {
		return self.Run(ctx, func(ctx context.Context, term replica.Term) error {
			return d.lead(ctx, aws.Behind(term.Lease), term.Store, func(ctx context.Context, engine *lbengine.Engine, api server.Options) error {
				api.Leading = term.Lease.Check
				return relay.Serve(ctx, engine, api)
			})
		})
	})
	return g.Wait()
}

// advertised returns the address at which other replicas reach a listener.
func (c *config) advertised(l net.Listener) (string, error) {
	address := l.Addr().(*net.TCPAddr)
	if c.advertiseHost == "" && address.IP.IsUnspecified() {
		return "", errors.New("--advertise-host is missing, and this replica listens on every interface; give the name or IP address at which the others reach it")
	}
	return net.JoinHostPort(cmp.Or(c.advertiseHost, address.IP.String()), strconv.Itoa(address.Port)), nil
}

func (c *config) replicaRoots() (*x509.CertPool, error) {
	if c.replicaCAFile == "" {
		return nil, nil
	}
	text, err := os.ReadFile(c.replicaCAFile)
	if err != nil {
		return nil, fmt.Errorf("--replica-ca-file: %w", err)
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(text) {
		return nil, fmt.Errorf("--replica-ca-file %s has no certificate; give a PEM file", c.replicaCAFile)
	}
	return roots, nil
}
