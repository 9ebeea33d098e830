// Package etcdtest runs etcd inside a test. No command may import it.
package etcdtest

import (
	"net/url"
	"testing"

	"go.etcd.io/etcd/client/pkg/v3/transport"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/server/v3/embed"
	"go.uber.org/zap"

	"github.com/lbaas-project/lbaas/store/etcd"
)

// Start runs one member on loopback, with etcd's default limits, until the test
// ends. It returns the URL for clients.
func Start(t *testing.T, adjust ...func(*embed.Config)) string {
	t.Helper()
	config := embed.NewConfig()
	config.Dir = t.TempDir()
	config.ZapLoggerBuilder = embed.NewZapLoggerBuilder(zap.NewNop())
	config.UnsafeNoFsync = true
	config.EnableGRPCGateway = false
	config.TickMs, config.ElectionMs = 10, 100
	config.ListenPeerUrls = nil
	config.ListenClientUrls = []url.URL{{Scheme: "http", Host: "127.0.0.1:0"}}
	for _, f := range adjust {
		f(config)
	}
	member, err := embed.StartEtcd(config)
	check(t, err)
	t.Cleanup(member.Close)
	select {
	case <-member.Server.ReadyNotify():
	case err := <-member.Err():
		t.Fatal(err)
	}
	return config.ListenClientUrls[0].Scheme + "://" + member.Clients[0].Addr().String()
}

// StartSecure runs a member that serves TLS, and admits a user to one prefix. It
// returns how that user connects, and the file of the certificate to trust.
func StartSecure(t *testing.T, prefix string) (config etcd.Config, caFile string) {
	t.Helper()
	files, err := transport.SelfCert(zap.NewNop(), t.TempDir(), []string{"127.0.0.1:0"}, 1)
	check(t, err)
	config.Endpoints = []string{Start(t, func(c *embed.Config) {
		c.ListenClientUrls[0].Scheme, c.ClientTLSInfo, c.BcryptCost = "https", files, 4
	})}
	config.TLS, err = transport.TLSInfo{TrustedCAFile: files.CertFile}.ClientConfig()
	check(t, err)

	ctx := t.Context()
	admin, err := etcd.Dial(ctx, config, prefix)
	check(t, err)
	defer admin.Close()
	ok := func(_ any, err error) { t.Helper(); check(t, err) }
	for _, name := range []string{"root", "lbaas"} {
		ok(admin.UserAdd(ctx, name, name+"-password"))
		ok(admin.RoleAdd(ctx, name))
		ok(admin.UserGrantRole(ctx, name, name))
	}
	ok(admin.RoleGrantPermission(ctx, "lbaas", prefix, clientv3.GetPrefixRangeEnd(prefix), clientv3.PermissionType(clientv3.PermReadWrite)))
	ok(admin.AuthEnable(ctx))
	config.User, config.Password = "lbaas", "lbaas-password"
	return config, files.CertFile
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
