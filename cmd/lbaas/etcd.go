package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"strings"

	"github.com/spf13/pflag"
	"go.etcd.io/etcd/client/pkg/v3/transport"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/lbaas-project/lbaas/clients"
	"github.com/lbaas-project/lbaas/store/etcd"
)

// etcdConfig is how `lbaas serve` and `lbaas restore` reach etcd.
type etcdConfig struct {
	urls               []string
	root               string
	files              transport.TLSInfo
	user, passwordFile string
	plaintext          bool

	https bool // set by check
}

func (e *etcdConfig) addFlags(f *pflag.FlagSet) {
	f.StringSliceVar(&e.urls, "etcd", nil, "keep the store in etcd, at these `URLs`")
	f.StringVar(&e.root, "etcd-prefix", "/lbaas", "`key` under which each deployment has its own prefix")
	f.StringVar(&e.files.TrustedCAFile, "etcd-ca-file", "", "PEM `file` of the authority for etcd's certificates (default: the system's)")
	f.StringVar(&e.files.CertFile, "etcd-cert", "", "PEM `file` of a client certificate for etcd")
	f.StringVar(&e.files.KeyFile, "etcd-key", "", "PEM `file` of its key")
	f.StringVar(&e.user, "etcd-user", "", "`name` of an etcd user")
	f.StringVar(&e.passwordFile, "etcd-password-file", "", "`file` that holds that user's password")
	f.BoolVar(&e.plaintext, "etcd-plaintext", false, "allow http:// for an etcd that is not on loopback")
}

func (e *etcdConfig) used() bool { return len(e.urls) > 0 }

func (e *etcdConfig) prefix(deployment string) string { return path.Join(e.root, deployment) + "/" }

func (e *etcdConfig) check() error {
	for i, text := range e.urls {
		u, err := url.Parse(strings.TrimSpace(text))
		switch {
		case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Port() == "" || u.User != nil || strings.Trim(u.Path, "/") != "":
			// The text is not repeated, as it may hold a password.
			return fmt.Errorf("--etcd: item %d is not of the form https://HOST:2379; a user goes in --etcd-user, and a prefix in --etcd-prefix", i+1)
		case i > 0 && e.https != (u.Scheme == "https"):
			return errors.New("--etcd mixes http and https; use one for all")
		case u.Scheme == "http" && !clients.IsLoopback(u.Host) && !e.plaintext:
			return fmt.Errorf("--etcd %s is plaintext, and whoever can write to the store can make an admin token; use https, or give --etcd-plaintext", u)
		}
		e.urls[i], e.https = u.Scheme+"://"+u.Host, u.Scheme == "https"
	}
	switch certificates := e.files.TrustedCAFile+e.files.CertFile != ""; {
	case !e.used() && (certificates || e.user != ""):
		return errors.New("--etcd is missing, and other --etcd-* flags are set; give it, or leave those out")
	case certificates && !e.https:
		return errors.New("--etcd-ca-file and --etcd-cert need https:// in --etcd")
	case (e.files.CertFile == "") != (e.files.KeyFile == ""):
		return errors.New("--etcd-cert and --etcd-key go together; give both")
	case (e.user == "") != (e.passwordFile == ""):
		return errors.New("--etcd-user and --etcd-password-file go together; give both")
	}
	return nil
}

func (e *etcdConfig) dial(ctx context.Context, deployment string) (_ *clientv3.Client, err error) {
	config := etcd.Config{Endpoints: e.urls, User: e.user}
	if e.https {
		e.files.MinVersion = tls.VersionTLS12
		if config.TLS, err = e.files.ClientConfig(); err != nil {
			return nil, fmt.Errorf("--etcd-ca-file, --etcd-cert or --etcd-key: %w", err)
		}
	}
	if e.user != "" {
		password, err := os.ReadFile(e.passwordFile)
		if err != nil {
			return nil, fmt.Errorf("--etcd-password-file: %w", err)
		}
		if config.Password = strings.TrimRight(string(password), "\r\n"); config.Password == "" {
			return nil, fmt.Errorf("--etcd-password-file %s is empty; put the password in it", e.passwordFile)
		}
	}
	return etcd.Dial(ctx, config, e.prefix(deployment))
}
