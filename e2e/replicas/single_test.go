package replicas

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/lbaas-project/lbaas/e2e/internal/rig"
)

func TestKillsUnderLoadLoseNoClaimAndMakeNoDuplicate(t *testing.T) {
	d := newDeployment(t)
	h, l, random := d.newHost("single"), d.newLoad(), rand.New(rand.NewPCG(1, 2))
	h.start()
	for left := *kills - 1; left >= 0; left-- {
		stop := l.start(h.Client)
		l.progress(1 + random.Int64N(20))
		_ = h.Process.End(os.Kill) // the error only names the signal
		stop()
		h.Close()
		h.start()
		l.verifyClaims(h.Client)
		l.park()
		// This takes as long as the read lag. Nothing removes an ELB that has no
		// claim, so a duplicate is still there.
		if left%25 == 0 {
			l.verify(h.Client)
			l.deleteParked(h.Client)
		}
	}
	l.report()
}

func TestFullDiskStopsTheServerBeforeItActs(t *testing.T) {
	d := newDeployment(t)
	h, l := d.newHost("single"), d.newLoad()
	h.start()
	h.stop()

	// A limit on the size of files fails a write as a full disk does.
	blocks := rig.Must(os.Stat(h.path("lbaas.db")))(t).Size() / 512
	limited := h.command(context.Background(), h.serveArgs()...)
	limited.Args = append([]string{"sh", "-c", fmt.Sprintf(`ulimit -f %d && exec "$@"`, blocks), "sh"}, limited.Args...)
	limited.Path = rig.Must(exec.LookPath("sh"))(t)
	h.run(limited)

	for {
		c := l.newClaim()
		l.claims[0] = append(l.claims[0], c)
		reply, err := h.EnsureLB(t.Context(), request(c.name, 30080))
		if c.possible = append(c.possible, 30080); err != nil {
			break
		}
		c.possible, c.address = []int32{30080}, reply.GetLb().GetDnsName()
	}
	d.eventually(func() error {
		return rig.Same("says why", strings.Contains(h.logged(), "check that its disk has room"), true)
	})
	_ = h.End(os.Kill)
	made := d.aws.State().ELBs

	h.start()
	var stored []string
	for _, lb := range l.list(h.Client) {
		stored = append(stored, lb.GetAwsName())
	}
	for name := range made {
		if !slices.Contains(stored, name) {
			t.Errorf("ELB %s was made for a claim that was not stored", name)
		}
	}
	l.verify(h.Client)
}

func TestUnusableStoreIsRefusedWithNoCallToAWS(t *testing.T) {
	d := newDeployment(t)
	h, second := d.newHost("first"), d.newHost("second")
	h.start()
	rig.Must(h.EnsureLB(t.Context(), request("web", 30080)))(t)

	rig.Check(t, os.Symlink(h.path("lbaas.db"), second.path("lbaas.db")))
	second.refuses("in use by another process", second.serveArgs()...)
	h.refuses("in use by another server", h.serveArgs()...)
	rig.Check(t, rig.Same("writers", d.writersSoFar(), []string{"first"}))
	h.stop()

	d.aws.ResetCalls()
	sound := string(rig.Must(os.ReadFile(h.path("lbaas.db")))(t))
	for _, harmed := range []string{"", sound[:3*os.Getpagesize()], strings.ReplaceAll(sound, "shop", "shoq")} {
		h.write("lbaas.db", harmed)
		h.refuses("lbaas.db is damaged", h.serveArgs()...)
	}
	if calls := d.aws.Calls(); len(calls) > 0 {
		t.Errorf("AWS got %v", calls)
	}
}
