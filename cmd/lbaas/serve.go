package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
	"golang.org/x/sync/errgroup"
	"gopkg.in/natefinch/lumberjack.v2"

	"github.com/lbaas-project/lbaas/clients/cli"
	"github.com/lbaas-project/lbaas/lbengine"
	"github.com/lbaas-project/lbaas/lbengine/cloud"
	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/server"
	"github.com/lbaas-project/lbaas/server/auth"
	"github.com/lbaas-project/lbaas/store/bolt"
)

// serve wires the store, AWS, the engine and the server together, and runs them
// until ctx ends.
func serve(ctx context.Context, c config, stdout, stderr io.Writer) error {
	log := slog.New(slog.NewTextHandler(stderr, &slog.HandlerOptions{Level: c.logLevel}))
	stateDir := c.dataDir
	if c.sandbox {
		stateDir, log = filepath.Join(c.dataDir, "sandbox"), log.With("sandbox", true)
	}
	if err := os.MkdirAll(stateDir, 0o700); err != nil {
		return fmt.Errorf("--data-dir: %w", err)
	}
	// A sandbox beside a real server would have commands meant for one reach the other.
	lock := flock.New(filepath.Join(c.dataDir, "lock"))
	if locked, err := lock.TryLock(); err != nil {
		return fmt.Errorf("--data-dir: %w", err)
	} else if !locked {
		return fmt.Errorf("--data-dir %s is in use by another server; stop it, or use another data directory", c.dataDir)
	}
	defer lock.Close()
	db, err := bolt.Open(filepath.Join(stateDir, "lbaas.db"))
	if err != nil {
		return err
	}
	defer db.Close()

	auditFile := &lumberjack.Logger{Filename: filepath.Join(stateDir, "audit.log"), MaxSize: 100, MaxBackups: 9}
	defer auditFile.Close()
	api := server.Options{Log: log, Audit: slog.New(slog.NewJSONHandler(auditFile, nil)), CallRate: c.callRate}
	adminToken, err := readOrMake(cli.TokenFile(c.dataDir))
	if err != nil {
		return err
	}
	if api.Keyring, err = auth.Open(ctx, db, adminToken); err != nil {
		return err
	}
	if c.tlsCert != "" {
		if api.TLS, err = server.TLSFromFiles(c.tlsCert, c.tlsKey, log); err != nil {
			return err
		}
	}
	key, err := readOrMake(filepath.Join(stateDir, "server.key"))
	if err != nil {
		return err
	}
	if api.GRPC, err = listen("--grpc-addr", c.grpcAddr, c.plaintext || api.TLS != nil); err != nil {
		return err
	}
	defer api.GRPC.Close()
	if api.HTTP, err = listen("--http-addr", c.httpAddr, c.plaintext || api.TLS != nil); err != nil {
		return err
	}
	defer api.HTTP.Close()
	endpoints := cli.Endpoints{GRPC: dialable(api.GRPC), HTTP: dialable(api.HTTP), TLS: api.TLS != nil}

	place := cloud.Options{VPC: c.vpc, Deployment: model.Deployment(c.deployment), RateScale: c.rateScale, Audit: api.Audit}
	if c.sandbox {
		sb, err := startSandbox(stateDir, &place, &endpoints)
		if err != nil {
			return err
		}
		defer sb.Close()
		api.Sandbox = sb.LocalAddress
	}
	aws, err := cloud.Connect(ctx, place)
	if err != nil {
		return err
	}
	engine, err := lbengine.New(ctx, aws, db, lbengine.Options{
		Key: []byte(key), ELBSecurityGroup: c.elbSecurityGroup, SweepInterval: c.sweepInterval, Log: log,
	})
	if err != nil {
		return err
	}

	// The engine outlives the server, so that calls under way get their answers.
	g, serving := errgroup.WithContext(ctx)
	working, stopWork := context.WithCancel(context.WithoutCancel(ctx))
	g.Go(func() error { return engine.Run(working) })
	g.Go(func() error {
		defer stopWork()
		if c.sandbox {
			if err := registerSampleClusters(serving, engine); err != nil {
				return err
			}
		}
		return server.Serve(serving, engine, api)
	})
	g.Go(func() error {
		select {
		case <-engine.Started():
		case <-serving.Done():
			return nil
		}
		if err := cli.WriteEndpoints(c.dataDir, endpoints); err != nil {
			return err
		}
		defer os.Remove(cli.EndpointsFile(c.dataDir))
		log.Info("serving", "grpc", endpoints.GRPC, "http", endpoints.HTTP, "scope", aws.Scope.String(), "dataDir", c.dataDir)
		if c.sandbox {
			welcome(stdout, c.dataDir, endpoints)
		}
		<-serving.Done()
		log.Info("shutting down")
		return nil
	})
	return g.Wait()
}

// readOrMake returns the random text in a file, which it writes the first time.
func readOrMake(path string) (string, error) {
	const shortest = 16
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		data = []byte(rand.Text() + rand.Text() + "\n")
		err = renameio.WriteFile(path, data, 0o600)
	}
	text := strings.TrimSpace(string(data))
	if err == nil && len(text) < shortest {
		err = fmt.Errorf("%s has under %d characters, and could be guessed; delete it to have a new one made", path, shortest)
	}
	return text, err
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
