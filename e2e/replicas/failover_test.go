package replicas

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/lbaas-project/lbaas/clients"
	"github.com/lbaas-project/lbaas/e2e/internal/rig"
	"github.com/lbaas-project/lbaas/store/etcd"
)

// trio is three replicas under load, on three members of etcd.
type trio struct {
	*deployment

	members map[string]*rig.Process // by URL
	etcd    *clientv3.Client
	hosts   []*host
	load    *load
}

func newTrio(t *testing.T) *trio {
	if *etcdBinary == "" {
		t.Skip(`needs etcd's own binary: go test ./e2e/replicas -etcd "$(.ci/tools)/etcd"`)
	}
	tr := &trio{deployment: newDeployment(t), members: map[string]*rig.Process{}}
	urls := tr.startEtcd()
	for _, name := range []string{"a", "b", "c"} {
		h := tr.newHost(name, "--etcd", strings.Join(urls, ","))
		h.start()
		tr.eventually(h.ready)
		tr.hosts = append(tr.hosts, h)
	}
	tr.load = tr.newLoad()
	return tr
}

func (tr *trio) startEtcd() []string {
	var urls, peers []string
	for range 3 {
		urls = append(urls, "http://"+rig.FreeAddress(tr))
		peers = append(peers, "http://"+rig.FreeAddress(tr))
	}
	for i, url := range urls {
		cmd := exec.Command(*etcdBinary, "--name", fmt.Sprint("m", i), "--data-dir", tr.TempDir(),
			"--listen-client-urls", url, "--advertise-client-urls", url,
			"--listen-peer-urls", peers[i], "--initial-advertise-peer-urls", peers[i],
			"--initial-cluster", fmt.Sprintf("m0=%s,m1=%s,m2=%s", peers[0], peers[1], peers[2]))
		cmd.Env = []string{}
		member := rig.Start(tr, cmd)
		tr.members[url] = member
		tr.Cleanup(func() { _ = member.End(os.Kill) })
	}
	tr.etcd = rig.Must(etcd.Dial(tr.Context(), etcd.Config{Endpoints: urls}, "/"))(tr)
	tr.Cleanup(func() { tr.etcd.Close() })
	return urls
}

// etcdLeader returns the member whose loss hurts most.
func (tr *trio) etcdLeader() (leader *rig.Process) {
	tr.eventually(func() error {
		for url, member := range tr.members {
			if s, err := tr.etcd.Status(tr.Context(), url); err == nil && s.Leader == s.Header.MemberId {
				leader = member
				return nil
			}
		}
		return errors.New("no member leads")
	})
	return leader
}

// leader returns the replica that wrote to AWS last, and the others.
func (tr *trio) leader() (leader *host, others []*host) {
	writers := tr.writersSoFar()
	for _, h := range tr.hosts {
		if h.name == writers[len(writers)-1] {
			leader = h
		} else {
			others = append(others, h)
		}
	}
	return leader, others
}

// startLoad sends through every replica, and waits until calls are flowing.
func (tr *trio) startLoad() (stop func()) {
	var servers []*clients.Client
	for _, h := range tr.hosts {
		servers = append(servers, h.Client)
	}
	stop = tr.load.start(servers...)
	tr.load.progress(30)
	return stop
}

// resumesAfter causes a failure, and waits until a new claim has been acknowledged.
func (tr *trio) resumesAfter(failure string, through *host, cause func()) {
	tr.Helper()
	cause()
	began := time.Now()
	probe := tr.load.newClaim()
	tr.eventually(func() error {
		ctx, cancel := context.WithTimeout(tr.Context(), patience)
		defer cancel()
		return rig.Same("acknowledged", tr.load.send(ctx, through.Client, probe, 30080), true)
	})
	tr.Logf("%s: writes resumed in %s", failure, time.Since(began).Round(100*time.Millisecond))
	tr.load.claims[0] = append(slices.Clip(tr.load.claims[0]), probe)
	tr.load.progress(30)
}

// wantWriters checks that AWS's writes came from these replicas, one after another.
// Had two written at one time, a name would come back.
func (tr *trio) wantWriters(hosts ...*host) {
	tr.Helper()
	var want []string
	for _, h := range hosts {
		want = append(want, h.name)
	}
	if got := tr.writersSoFar(); !slices.Equal(got, want) || len(slices.Compact(rig.Sorted(got))) != len(got) {
		tr.Errorf("AWS's writes came in turn from %v, want %v and none twice", got, want)
	}
	tr.load.report()
}

// wantOneHandOverAtMost is for trouble in etcd, which may cost the first leader its lease.
func (tr *trio) wantOneHandOverAtMost() {
	tr.Helper()
	last, _ := tr.leader()
	tr.Logf("%s led first, and %s last", tr.hosts[0].name, last.name)
	tr.wantWriters(slices.Compact([]*host{tr.hosts[0], last})...)
}

func TestLeaderIsKilledAndItsSuccessorStopped(t *testing.T) {
	tr := newTrio(t)
	stop := tr.startLoad()
	first, others := tr.leader()
	tr.resumesAfter("leader killed", others[1], func() { _ = first.Process.End(os.Kill) })

	second, _ := tr.leader()
	third := others[1-slices.Index(others, second)]
	tr.resumesAfter("leader stopped", third, func() { rig.Check(t, second.Process.End(syscall.SIGTERM)) })
	stop()
	tr.load.verify(third.Client)
	tr.wantWriters(first, second, third)
}

func TestLeaderFrozenPastItsLeaseWritesNoMore(t *testing.T) {
	tr := newTrio(t)
	tr.aws.SetLatency(30 * time.Millisecond) // so that it is frozen in the middle of plans
	stop := tr.startLoad()
	frozen, others := tr.leader()
	tr.resumesAfter("leader frozen", others[1], func() { rig.Check(t, frozen.Signal(syscall.SIGSTOP)) })
	successor, _ := tr.leader()

	tr.resumesAfter("leader thawed", frozen, func() { rig.Check(t, frozen.Signal(syscall.SIGCONT)) })
	stop()
	tr.load.verify(frozen.Client)
	tr.wantWriters(frozen, successor)
}

func TestMemberOfEtcdIsLost(t *testing.T) {
	for name, signal := range map[string]os.Signal{"killed": os.Kill, "frozen": syscall.SIGSTOP} {
		t.Run(name, func(t *testing.T) {
			tr := newTrio(t)
			stop := tr.startLoad()
			_, others := tr.leader()
			member := tr.etcdLeader()
			tr.resumesAfter("etcd's leader "+name, others[0], func() { rig.Check(t, member.Signal(signal)) })
			stop()
			tr.load.verify(others[0].Client)
			tr.wantOneHandOverAtMost()
		})
	}
}

func TestReplicasWaitOutTheLossOfAllEtcd(t *testing.T) {
	tr := newTrio(t)
	signalAll := func(signal os.Signal) {
		for _, member := range tr.members {
			rig.Check(t, member.Signal(signal))
		}
	}
	stop := tr.startLoad()
	signalAll(syscall.SIGSTOP)
	for _, h := range tr.hosts {
		tr.eventually(func() error { return rig.Same(h.name+" is ready", h.ready() == nil, false) })
	}
	tr.resumesAfter("etcd back", tr.hosts[1], func() { signalAll(syscall.SIGCONT) })
	stop()
	for _, h := range tr.hosts {
		tr.eventually(h.ready)
	}
	tr.load.verify(tr.hosts[0].Client)
	tr.wantOneHandOverAtMost()
}
