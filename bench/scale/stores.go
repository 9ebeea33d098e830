package scale

import (
	"context"
	"errors"
	"net/url"
	"os"
	"path/filepath"

	"go.etcd.io/bbolt"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/server/v3/embed"
	"go.etcd.io/etcd/server/v3/etcdserver/api/v3client"
	"go.uber.org/zap"
)

// Stores names the stores that a server can be timed on.
var Stores = []string{"bbolt", "etcd"}

// backend is a server's store, seen from outside.
type backend interface {
	flags() []string
	// read must not be called while the server commits.
	read(context.Context) (contents, error)
	Close() error
}

// contents is a store at one moment.
type contents struct {
	commits int
	values  map[string]string
}

// changedSince returns the number and size of the values that are new or differ.
func (c contents) changedSince(before contents) (values, bytes int) {
	for key, value := range c.values {
		if before.values[key] != value {
			values, bytes = values+1, bytes+len(key)+len(value)
		}
	}
	return values, bytes
}

func openBackend(name, dataDir string) (backend, error) {
	if name == "etcd" {
		return startEtcd(filepath.Join(dataDir, "etcd"))
	}
	return boltFile(filepath.Join(dataDir, "lbaas.db")), nil
}

type boltFile string

func (boltFile) flags() []string { return nil }

func (boltFile) Close() error { return nil }

// read opens a copy, since the server has the file locked.
func (f boltFile) read(context.Context) (c contents, err error) {
	data, err := os.ReadFile(string(f))
	if err != nil {
		return c, err
	}
	duplicate := string(f) + ".copy"
	defer os.Remove(duplicate)
	if err := os.WriteFile(duplicate, data, 0o600); err != nil {
		return c, err
	}
	db, err := bbolt.Open(duplicate, 0o600, &bbolt.Options{ReadOnly: true})
	if err != nil {
		return c, err
	}
	defer db.Close()
	err = db.View(func(tx *bbolt.Tx) error {
		c = contents{tx.ID(), map[string]string{}}
		return tx.ForEach(func(_ []byte, bucket *bbolt.Bucket) error {
			return bucket.ForEach(func(key, value []byte) error { c.values[string(key)] = string(value); return nil })
		})
	})
	return c, err
}

// etcdMember is a cluster of one in this process, which syncs its disk as usual.
type etcdMember struct {
	member *embed.Etcd
	client *clientv3.Client
}

func startEtcd(dir string) (backend, error) {
	config := embed.NewConfig()
	config.Dir = dir
	config.ZapLoggerBuilder = embed.NewZapLoggerBuilder(zap.NewNop())
	config.EnableGRPCGateway = false
	config.ListenPeerUrls = nil
	config.ListenClientUrls = []url.URL{{Scheme: "http", Host: "127.0.0.1:0"}}
	member, err := embed.StartEtcd(config)
	if err != nil {
		return nil, err
	}
	select {
	case <-member.Server.ReadyNotify():
		return etcdMember{member, v3client.New(member.Server)}, nil
	case err := <-member.Err():
		member.Close()
		return nil, err
	}
}

func (e etcdMember) flags() []string {
	return []string{"--etcd", "http://" + e.member.Clients[0].Addr().String()}
}

func (e etcdMember) read(ctx context.Context) (contents, error) {
	all, err := e.client.Get(ctx, "", clientv3.WithPrefix())
	if err != nil {
		return contents{}, err
	}
	c := contents{int(all.Header.Revision), map[string]string{}}
	for _, kv := range all.Kvs {
		c.values[string(kv.Key)] = string(kv.Value)
	}
	return c, nil
}

func (e etcdMember) Close() error {
	defer e.member.Close()
	if err := e.client.Close(); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}
