package main

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"
	"gopkg.in/natefinch/lumberjack.v2"

	"github.com/lbaas-project/lbaas/clients/cli"
	"github.com/lbaas-project/lbaas/lbengine"
	"github.com/lbaas-project/lbaas/lbengine/cloud"
	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/server"
	"github.com/lbaas-project/lbaas/server/auth"
	"github.com/lbaas-project/lbaas/store"
	"github.com/lbaas-project/lbaas/store/bolt"
)

// daemon is what a server has for as long as its process lasts.
type daemon struct {
	config

	adminToken, key string
	api             server.Options
	place           cloud.Options
	endpoints       cli.Endpoints
	stdout          io.Writer
}

// serve wires the store, AWS, the engine and the server together, and runs them
// until ctx ends.
func serve(ctx context.Context, c config, stdout, stderr io.Writer) error {
	log := c.logger(stderr)
	flush, err := startTracing(ctx, log)
	if err != nil {
		return err
	}
	defer flush()
	lock, err := c.lock()
	if err != nil {
		return err
	}
	defer lock.Close()
	auditFile := &lumberjack.Logger{Filename: filepath.Join(c.stateDir(), "audit.log"), MaxSize: 100, MaxBackups: 9}
	defer auditFile.Close()

	d := &daemon{config: c, stdout: stdout}
	d.api = server.Options{Log: log, Audit: slog.New(slog.NewJSONHandler(auditFile, nil)), CallRate: c.callRate}
	d.place = cloud.Options{VPC: c.vpc, Deployment: model.Deployment(c.deployment), RateScale: c.rateScale, Audit: d.api.Audit}
	if d.adminToken, err = c.secret(cli.TokenFile(c.dataDir)); err != nil {
		return err
	}
	if d.key, err = c.secret(filepath.Join(c.stateDir(), "server.key")); err != nil {
		return err
	}
	if d.api.MetricsToken, err = ownSecret(filepath.Join(c.dataDir, "metrics.token")); err != nil {
		return err
	}
	if c.tlsCert != "" {
		if d.api.TLS, err = server.TLSFromFiles(c.tlsCert, c.tlsKey, log); err != nil {
			return err
		}
	}
	encrypted := c.behindTLSProxy || d.api.TLS != nil
	if d.api.GRPC, err = listen("--grpc-addr", c.grpcAddr, encrypted); err != nil {
		return err
	}
	defer d.api.GRPC.Close()
	if d.api.HTTP, err = listen("--http-addr", c.httpAddr, encrypted); err != nil {
		return err
	}
	defer d.api.HTTP.Close()
	d.endpoints = cli.Endpoints{GRPC: dialable(d.api.GRPC), HTTP: dialable(d.api.HTTP), TLS: d.api.TLS != nil}

	if c.etcd.used() {
		return d.runReplica(ctx)
	}
	return d.runAlone(ctx)
}

func (c *config) logger(w io.Writer) *slog.Logger {
	opts := &slog.HandlerOptions{Level: c.logLevel}
	log := slog.New(slog.NewTextHandler(w, opts))
	if c.logFormat == "json" {
		log = slog.New(slog.NewJSONHandler(w, opts))
	}
	if c.sandbox {
		return log.With("sandbox", true)
	}
	return log
}

// runAlone runs one engine, on the store in the data directory.
func (d *daemon) runAlone(ctx context.Context) error {
	db, err := bolt.Open(d.storeFile())
	if err != nil {
		return err
	}
	defer db.Close()
	if d.sandbox {
		sb, err := startSandbox(d.stateDir(), &d.place, &d.endpoints)
		if err != nil {
			return err
		}
		defer sb.Close()
		d.api.Sandbox = sb.LocalAddress
	}
	aws, err := cloud.Connect(ctx, d.place)
	if err != nil {
		return err
	}
	return d.lead(ctx, aws, db, func(ctx context.Context, engine *lbengine.Engine, api server.Options) error {
		if d.sandbox {
			if err := registerSampleClusters(ctx, engine); err != nil {
				return err
			}
		}
		g, ctx := errgroup.WithContext(ctx)
		g.Go(func() error { return server.Serve(ctx, engine, api) })
		g.Go(func() error {
			select {
			case <-engine.Started():
				return d.announce(ctx, aws.Scope)
			case <-ctx.Done():
				return nil
			}
		})
		return g.Wait()
	})
}

// lead runs an engine on a store, and has offer serve it, until ctx ends.
func (d *daemon) lead(ctx context.Context, aws *cloud.Cloud, db store.Store, offer func(context.Context, *lbengine.Engine, server.Options) error) (err error) {
	api, db := d.api, meteredStore{db}
	api.Store = db
	if api.Keyring, err = auth.Open(ctx, db, d.adminToken); err != nil {
		return err
	}
	engine, err := lbengine.New(ctx, aws, db, lbengine.Options{
		Key: []byte(d.key), ELBSecurityGroup: d.elbSecurityGroup, SweepInterval: d.sweepInterval, Log: api.Log,
	})
	if err != nil {
		return err
	}
	defer reportTerm(engine)()
	// The engine outlives the server, so that calls under way get their answers.
	g, serving := errgroup.WithContext(ctx)
	working, stopWork := context.WithCancel(context.WithoutCancel(ctx))
	g.Go(func() error { return engine.Run(working) })
	g.Go(func() error { defer stopWork(); return offer(serving, engine, api) })
	return g.Wait()
}

// announce tells local commands where the server is, until ctx ends.
func (d *daemon) announce(ctx context.Context, scope model.Scope) error {
	if err := cli.WriteEndpoints(d.dataDir, d.endpoints); err != nil {
		return err
	}
	defer os.Remove(cli.EndpointsFile(d.dataDir))
	d.api.Log.Info("serving", "grpc", d.endpoints.GRPC, "http", d.endpoints.HTTP, "scope", scope.String(), "dataDir", d.dataDir)
	if d.sandbox {
		welcome(d.stdout, d.dataDir, d.endpoints)
	}
	<-ctx.Done()
	d.api.Log.Info("shutting down")
	return nil
}

// listen refuses to put tokens on a network in plaintext unless told to.
func listen(flag, address string, encrypted bool) (net.Listener, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	if !resolved.IP.IsLoopback() && !encrypted {
		return nil, fmt.Errorf("%s %s is not on loopback, and would take tokens in plaintext; give --tls-cert and --tls-key or, if a proxy in front terminates TLS, --behind-tls-proxy", flag, address)
	}
	listener, err := net.ListenTCP("tcp", resolved)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; choose another address", flag, err)
	}
	return listener, nil
}

// dialable returns the address at which a local client reaches a listener.
func dialable(l net.Listener) string {
	address := *l.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	return address.String()
}
