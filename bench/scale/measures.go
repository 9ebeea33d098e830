package scale

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/prometheus/procfs"

	"github.com/lbaas-project/lbaas/bench/rig"
	"github.com/lbaas-project/lbaas/clients"
)

// A measure takes some figures of a fleet.
type measure func(context.Context, *fleet, *sheet) error

// usage is what Linux has counted of the server's process.
type usage struct {
	cpu              time.Duration
	peakRSS, written uint64
}

func (f *fleet) usage() (usage, error) {
	process, err := procfs.NewProc(f.server.PID())
	if err != nil {
		return usage{}, fmt.Errorf("this benchmark needs Linux's /proc: %w", err)
	}
	stat, statErr := process.Stat()
	status, statusErr := process.NewStatus()
	io, ioErr := process.IO()
	return usage{time.Duration(stat.CPUTime() * float64(time.Second)), status.VmHWM, io.WriteBytes}, errors.Join(statErr, statusErr, ioErr)
}

// cost is what some work took, and what it left in the store.
type cost struct {
	took, cpu                    time.Duration
	calls                        rig.Calls
	commits, values, valuesBytes int
	written                      uint64
}

func (f *fleet) cost(ctx context.Context, do func() error) (c cost, err error) {
	if err := f.account.Settle(ctx); err != nil {
		return c, err
	}
	storeBefore, storeErr := f.store.read(ctx)
	before, usageErr := f.usage()
	if err := errors.Join(storeErr, usageErr); err != nil {
		return c, err
	}
	start := time.Now()
	if err := do(); err != nil {
		return c, err
	}
	c.took, c.calls = time.Since(start), f.account.TakeCalls()
	// What follows a reply belongs to the cost too.
	if err := rig.Pause(ctx, 50*time.Millisecond); err != nil {
		return c, err
	}
	after, usageErr := f.usage()
	storeAfter, storeErr := f.store.read(ctx)
	c.cpu, c.written, c.commits = after.cpu-before.cpu, after.written-before.written, storeAfter.commits-storeBefore.commits
	c.values, c.valuesBytes = storeAfter.changedSince(storeBefore)
	return c, errors.Join(storeErr, usageErr)
}

func create(ctx context.Context, f *fleet, out *sheet) error {
	services := f.services()
	c, err := f.cost(ctx, func() error { return f.ensureAll(ctx, services) })
	if err != nil {
		return err
	}
	out.note("Create all, with the sandbox's time", rig.Time(c.took))
	out.note("Create all: the server's CPU for each", rig.Time(c.cpu/time.Duration(len(services))))
	out.note("Create all: commits for each", rig.Figure(float64(c.commits)/float64(len(services))))
	return errors.Join(f.checkAccount(), peak("Peak RSS after creating")(ctx, f, out))
}

func peak(title string) measure {
	return func(_ context.Context, f *fleet, out *sheet) error {
		u, err := f.usage()
		out.note(title, rig.Figure(float64(u.peakRSS)/(1<<20))+" MiB")
		return err
	}
}

func restart(ctx context.Context, f *fleet, out *sheet) (err error) {
	if err := errors.Join(f.admin.Close(), f.server.Stop()); err != nil {
		return err
	}
	f.account.TakeCalls()
	start := time.Now()
	if err := f.server.Launch(f.flags()...); err != nil {
		return err
	}
	if err := f.server.Await(ctx, lbPath(f.small().own[0])); err != nil {
		return err
	}
	out.note("Restart: until it answers reads", rig.Time(time.Since(start)))
	if err := f.server.Await(ctx, "/readyz"); err != nil {
		return err
	}
	out.note("Restart: until it takes changes", rig.Time(time.Since(start)))
	if f.admin, err = clients.Dial(f.server.Endpoints.GRPC, f.server.AdminToken); err != nil {
		return err
	}
	if err := f.ensureAll(ctx, f.services()); err != nil {
		return err
	}
	out.note("Restart: until all are confirmed", rig.Time(time.Since(start)))
	calls := f.account.TakeCalls()
	out.note("Restart: calls to AWS", fmt.Sprint(calls.All))
	return errors.Join(expect("writes to AWS", calls.Writes, 0, nil), peak("Peak RSS after a restart")(ctx, f, out))
}

// changes edits the source ranges of a Service in each small cluster, first one
// at a time and then together.
func changes(ctx context.Context, f *fleet, out *sheet) error {
	edited := func(ranges string) (services []rig.Service) {
		for _, c := range f.clusters[1:] {
			c.own[0].Ranges = []string{ranges}
			services = append(services, c.own[0])
		}
		return services
	}
	var times []time.Duration
	alone, err := f.cost(ctx, func() error {
		for _, s := range edited("10.1.0.0/16") {
			start := time.Now()
			if err := ready(f.admin.EnsureLB(ctx, s.Request())); err != nil {
				return err
			}
			times = append(times, time.Since(start))
		}
		return nil
	})
	if err != nil {
		return err
	}
	together, err := f.cost(ctx, func() error { return f.ensureAll(ctx, edited("10.2.0.0/16")) })
	n := float64(len(times))
	out.note("Lone change, with 2 calls to the sandbox", rig.Time(median(times)))
	out.note("Commits for a lone change", rig.Figure(float64(alone.commits)/n))
	out.note(fmt.Sprintf("Commits for a change, %d at a time", callers), rig.Figure(float64(together.commits)/n))
	return expect("writes to AWS", alone.calls.Writes+together.calls.Writes, 4*len(times), err)
}

func nodeChange(ctx context.Context, f *fleet, out *sheet) error {
	for _, c := range []*cluster{f.small(), f.large()} {
		title := fmt.Sprintf("One more than %d nodes: ", len(c.nodes))
		grown := slices.Concat(c.nodes, f.account.AddInstances(c.name, 1))
		spent, err := f.cost(ctx, func() error { return setNodes(ctx, grpcAPI{f.admin}, c, grown) })
		if err != nil {
			return err
		}
		out.note(title+"commits", fmt.Sprint(spent.commits))
		out.note(title+"records changed", fmt.Sprintf("%d, %s", spent.values, kilobytes(uint64(spent.valuesBytes))))
		out.note(title+"written to disk by lbaas", kilobytes(spent.written))
		if err := setNodes(ctx, grpcAPI{f.admin}, c, c.nodes); err != nil {
			return err
		}
	}
	return nil
}

// setNodes fails unless every load balancer of the cluster changes.
func setNodes(ctx context.Context, via api, c *cluster, instances []string) error {
	reply, err := via.setNodes(ctx, c.name, instances)
	return expect("updated load balancers", int(reply.GetUpdatedLbs()), len(c.services()), err)
}

func kilobytes(n uint64) string { return rig.Figure(float64(n)/1000) + " kB" }

func median[T time.Duration | float64](values []T) T {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}
