package replicas

import (
	"testing"

	"github.com/lbaas-project/lbaas/e2e/internal/rig"
	"github.com/lbaas-project/lbaas/store/etcd/etcdtest"
)

func TestMovingFromAFileToEtcdKeepsEveryAddress(t *testing.T) {
	d := newDeployment(t)
	single, l := d.newHost("single"), d.newLoad()
	single.start()
	stop := l.start(single.Client)
	l.progress(30)
	stop()
	l.verify(single.Client)
	saved := single.path("saved")
	rig.Check(t, single.lbaas("backup", saved))
	single.stop()

	config, caFile := etcdtest.StartSecure(t, "/lbaas/lbaas/")
	single.write("password", config.Password+"\r\n")
	flags := []string{"--etcd", config.Endpoints[0], "--etcd-ca-file", caFile, "--etcd-user", config.User, "--etcd-password-file", single.path("password")}
	restore := append([]string{"restore", saved}, flags...)
	leader, follower := d.newHost("leader", flags...), d.newHost("follower", flags...)
	rig.Check(t, leader.lbaas(restore...))
	for _, h := range []*host{leader, follower} {
		h.start()
		d.eventually(h.ready)
	}
	leader.refuses("already has records", restore...)
	l.verify(follower.Client)

	stop = l.start(follower.Client)
	l.progress(30)
	stop()
	l.verify(follower.Client)
	rig.Check(t, follower.lbaas("backup", saved))
	rig.Check(t, rig.Same("writers", d.writersSoFar(), []string{"single", "leader"}))

	stranger := d.newHost("stranger", flags...)
	stranger.write("server.key", "a-key-of-another-deployment")
	stranger.refuses("has another server.key", stranger.serveArgs()...)
}
