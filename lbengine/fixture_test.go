package lbengine_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/testing/protocmp"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine"
	"github.com/lbaas-project/lbaas/lbengine/cloud"
	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/lbengine/spec"
	"github.com/lbaas-project/lbaas/sandbox"
	"github.com/lbaas-project/lbaas/store"
	"github.com/lbaas-project/lbaas/store/bolt"
)

const sweepInterval = time.Minute

// fixture is an engine on a sandbox, through the real SDK and a real bbolt file.
// It runs on synctest's clock, so AWS's rates and every default time are in
// force, and waiting costs nothing.
type fixture struct {
	*testing.T

	aws        *sandbox.Sandbox
	engine     *lbengine.Engine
	opts       lbengine.Options // for the next start
	deployment model.Deployment
	dir        string
	log        *syncBuffer
	commits    atomic.Int64
	stop       func()
	life       *life // of the engine that runs now
	// committed, if set, sees each transaction once it is durable.
	committed func([]store.Write)
}

// scenario runs a test on a started fixture that knows blue's and green's nodes.
func scenario(t *testing.T, test func(*fixture)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) { test(newFixture(t, newSandbox(t), "lbaas")) })
}

func newSandbox(t *testing.T) *sandbox.Sandbox {
	aws, err := sandbox.New(sandbox.Options{})
	if err != nil {
		t.Fatal(err)
	}
	aws.SetQuotas(sandbox.Quotas{ELBs: 1000, NLBs: 1000})
	return aws
}

func newFixture(t *testing.T, aws *sandbox.Sandbox, deployment model.Deployment) *fixture {
	f := &fixture{T: t, aws: aws, deployment: deployment, dir: t.TempDir(), log: &syncBuffer{}}
	f.opts = lbengine.Options{Key: []byte("a key"), SweepInterval: sweepInterval, Log: slog.New(slog.NewTextHandler(f.log, nil))}
	t.Cleanup(func() {
		if f.stop(); t.Failed() {
			t.Log("the engine's log:\n" + f.log.String())
		}
	})
	f.start()
	f.setNodes("blue", sandbox.Nodes("blue")...)
	f.setNodes("green", sandbox.Nodes("green")...)
	return f
}

func (f *fixture) start() {
	f.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	ran := make(chan error, 1)
	life := &life{}
	f.stop, f.life = cancel, life
	db, err := bolt.Open(f.storeFile())
	f.check(err)
	aws, err := cloud.Connect(ctx, cloud.Options{
		VPC: sandbox.VPC, Deployment: f.deployment, RateScale: 1,
		StandIn: &cloud.StandIn{URL: "http://127.0.0.1", Region: sandbox.Region, Client: &http.Client{Transport: mortalTransport{f.aws.Client().Transport, life}}},
	})
	f.check(err)
	f.engine, err = lbengine.New(ctx, aws, watchedStore{db, f, life}, f.opts)
	f.check(err)
	go func(e *lbengine.Engine) { ran <- e.Run(ctx) }(f.engine)
	f.stop = sync.OnceFunc(func() {
		cancel()
		if err := <-ran; err != nil && !life.over.Load() {
			f.Errorf("the engine failed: %v", err)
		}
		f.check(db.Close())
	})
	<-f.engine.Started()
	synctest.Wait()
}

func (f *fixture) restart() { f.stop(); f.start() }

// loseStore restarts with an empty store, and sends the seeded nodes again.
func (f *fixture) loseStore() {
	f.stop()
	f.check(os.Remove(f.storeFile()))
	f.start()
	f.setNodes("blue", sandbox.Nodes("blue")...)
	f.setNodes("green", sandbox.Nodes("green")...)
}

func (f *fixture) storeFile() string { return filepath.Join(f.dir, "lbaas.db") }

// advance moves the simulated clock on.
func (f *fixture) advance(d time.Duration) {
	<-time.After(d)
	synctest.Wait()
}

// sweep lets at least one whole sweep, and the clean-up after it, go by.
func (f *fixture) sweep() { f.advance(2*sweepInterval + model.ReadLag) }

// claim is a request that a test adjusts. Each method returns a changed copy.
type claim struct{ *lbaasv1.EnsureLBRequest }

// web is the smallest valid claim: port 80 of the cluster's shop/web.
func web(cluster string) claim {
	return claim{&lbaasv1.EnsureLBRequest{Cluster: cluster, Namespace: "shop", Name: "web"}}.ports(80, 30080)
}

// shared is web with a secret.
func shared(cluster string) claim { return web(cluster).with("load-balancer-secret", aSecret) }

const aSecret, anotherSecret = "correct-horse-battery", "staple-and-more-words"

func (c claim) edit(change func(*lbaasv1.EnsureLBRequest)) claim {
	edited := proto.CloneOf(c.EnsureLBRequest)
	change(edited)
	return claim{edited}
}

func (c claim) named(name string) claim {
	return c.edit(func(r *lbaasv1.EnsureLBRequest) { r.Name = name })
}

// ports takes pairs of a port and its node port.
func (c claim) ports(pairs ...int32) claim {
	return c.edit(func(r *lbaasv1.EnsureLBRequest) {
		r.Ports = nil
		for pair := range slices.Chunk(pairs, 2) {
			r.Ports = append(r.Ports, &lbaasv1.Port{Port: pair[0], NodePort: pair[1]})
		}
	})
}

// with takes pairs of an annotation, without its prefix, and its value.
func (c claim) with(pairs ...string) claim {
	return c.edit(func(r *lbaasv1.EnsureLBRequest) {
		if r.Annotations == nil {
			r.Annotations = map[string]string{}
		}
		for pair := range slices.Chunk(pairs, 2) {
			key := pair[0]
			if key != "hostname" && key != "load-balancer-secret" {
				key = "aws-load-balancer-" + key
			}
			r.Annotations["service.beta.kubernetes.io/"+key] = pair[1]
		}
	})
}

func (c claim) from(ranges ...string) claim {
	return c.edit(func(r *lbaasv1.EnsureLBRequest) { r.SourceRanges = ranges })
}

func (c claim) on(instances ...string) claim {
	return c.edit(func(r *lbaasv1.EnsureLBRequest) { r.InstanceIds = instances })
}

func (c claim) dryRun() claim { return c.edit(func(r *lbaasv1.EnsureLBRequest) { r.DryRun = true }) }

func (c claim) key() model.ClaimKey {
	return model.ClaimKey{Cluster: c.Cluster, Namespace: c.Namespace, Name: c.Name}
}

// try returns what Ensure does: with an error, a reply means that the claim is stored.
func (f *fixture) try(c claim) (*lbaasv1.EnsureLBResponse, error) { return f.tryWithin(f.Context(), c) }

func (f *fixture) tryWithin(ctx context.Context, c claim) (*lbaasv1.EnsureLBResponse, error) {
	request, _, err := f.engine.Compile(ctx, c.EnsureLBRequest)
	if err != nil {
		return nil, err
	}
	return f.engine.Ensure(ctx, request)
}

func (f *fixture) ensure(c claim) *lbaasv1.LB {
	f.Helper()
	reply, err := f.try(c)
	f.check(err)
	return reply.Lb
}

// refused requires an error of the kind that says each phrase, and no trace of
// the request in AWS or the store.
func (f *fixture) refused(c claim, kind model.Kind, phrases ...string) {
	f.Helper()
	synctest.Wait()
	commits := f.commits.Load()
	writes := f.writes(func() {
		reply, err := f.try(c)
		f.wantError(err, kind, phrases...)
		if reply != nil {
			f.Errorf("the claim was stored: %v", reply)
		}
	})
	if writes != nil || f.commits.Load() != commits {
		f.Errorf("a refused request wrote %v to AWS and %d times to the store", writes, f.commits.Load()-commits)
	}
}

// unfulfilled requires an error of the kind that says each phrase, for a claim
// that is stored all the same.
func (f *fixture) unfulfilled(c claim, kind model.Kind, phrases ...string) *lbaasv1.LB {
	f.Helper()
	reply, err := f.try(c)
	if f.wantError(err, kind, phrases...); reply == nil {
		f.Fatalf("the claim was refused: %v", err)
	}
	return reply.Lb
}

func (f *fixture) delete(c claim) {
	f.Helper()
	_, err := f.engine.Delete(f.Context(), lbengine.Deletion{Caller: model.Caller{Key: c.key()}})
	f.check(err)
}

func (f *fixture) describe(c claim) *lbaasv1.LB {
	f.Helper()
	lb, err := f.engine.Describe(f.Context(), c.key(), false)
	f.check(err)
	return lb
}

func (f *fixture) setNodes(cluster string, ids ...string) *lbaasv1.SetNodesResponse {
	f.Helper()
	nodes, err := spec.Nodes(model.Map(ids, func(id string) *lbaasv1.Node { return &lbaasv1.Node{InstanceId: id} }))
	f.check(err)
	reply, err := f.engine.SetNodes(f.Context(), model.Caller{Key: model.ClaimKey{Cluster: cluster}}, nodes)
	f.check(err)
	return reply
}

func refOf(lb *lbaasv1.LB) lbengine.ELBRef { return lbengine.ELBRef{Name: lb.AwsName} }

// elb returns what the sandbox has for an LB.
func (f *fixture) elb(lb *lbaasv1.LB) *sandbox.ELB {
	f.Helper()
	elb := f.aws.State().ELBs[lb.AwsName]
	if elb == nil {
		f.Fatalf("AWS has no ELB %q", lb.AwsName)
	}
	return elb
}

// alias returns the address that a name in a zone points at, or "".
func (f *fixture) alias(zoneID, hostname string) string {
	record, _ := f.aws.State().Zones[zoneID].Record(hostname, "A")
	return strings.TrimSuffix(record.Alias.DNSName, ".")
}

// calls returns the AWS calls that end while do runs, in order.
func (f *fixture) calls(do func()) []sandbox.Call {
	f.aws.ResetCalls()
	do()
	return f.aws.Calls()
}

// writes returns the actions of the AWS writes that end while do runs, in order.
func (f *fixture) writes(do func()) []string {
	return actions(model.Filter(f.calls(do), func(c sandbox.Call) bool { return c.Write }))
}

func actions(calls []sandbox.Call) []string {
	return model.Map(calls, func(c sandbox.Call) string { return c.Action })
}

// wantNothingLeft requires that, after clean-up, AWS is as it was seeded.
func (f *fixture) wantNothingLeft() {
	f.Helper()
	f.sweep()
	equal(f, "AWS", f.aws.State(), newSandbox(f.T).State())
}

func (f *fixture) wantError(err error, kind model.Kind, phrases ...string) {
	f.Helper()
	if err == nil {
		f.Fatalf("got no error, want one that says %q", phrases)
	}
	if got := model.KindOf(err); got != kind {
		f.Errorf("got an error of kind %d, want %d: %v", got, kind, err)
	}
	f.wantText(err.Error(), phrases...)
}

func (f *fixture) wantText(text string, phrases ...string) {
	f.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			f.Errorf("%q does not say %q", text, phrase)
		}
	}
}

func (f *fixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func equal[T any](f *fixture, what string, got, want T) {
	f.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), protocmp.Transform()); diff != "" {
		f.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// nodes returns the seeded nodes of the clusters, in AWS's order.
func nodes(clusters ...string) []string { return model.Union(model.Map(clusters, sandbox.Nodes)...) }

// listeners returns an ELB's listeners as text, such as "SSL:443>TCP:30443".
func listeners(elb *sandbox.ELB) []string {
	return model.Map(slices.Sorted(maps.Keys(elb.Listeners)), func(port int32) string {
		l := elb.Listeners[port]
		return fmt.Sprintf("%s:%d>%s:%d", l.Protocol, port, l.InstanceProtocol, l.InstancePort)
	})
}

// together runs do n times at once.
func together(n int, do func(i int)) {
	var running sync.WaitGroup
	for i := range n {
		running.Go(func() { do(i) })
	}
	running.Wait()
}

// life ends in a crash: from then on, nothing that the engine does reaches AWS
// or the disk, and no reply reaches it.
type life struct{ over atomic.Bool }

var errCrashed = errors.New("crashed")

type mortalTransport struct {
	http.RoundTripper
	*life
}

func (t mortalTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	if t.over.Load() {
		return nil, errCrashed
	}
	resp, err := t.RoundTripper.RoundTrip(req)
	if err == nil && t.over.Load() {
		return nil, errors.Join(errCrashed, resp.Body.Close())
	}
	return resp, err
}

type watchedStore struct {
	store.Store
	f *fixture
	*life
}

func (s watchedStore) Commit(ctx context.Context, writes []store.Write) error {
	if s.over.Load() {
		return errCrashed
	}
	s.f.commits.Add(1)
	err := s.Store.Commit(ctx, writes)
	if err == nil && s.f.committed != nil {
		s.f.committed(writes)
	}
	return err
}

type syncBuffer struct {
	mu  sync.Mutex
	buf bytes.Buffer
}

func (b *syncBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.Write(p)
}

func (b *syncBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.String()
}
