// Package versus times lbaas and cloud-provider-aws at the same jobs, each on a
// sandbox of its own, and holds both to the same check of the end state.
package versus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/lbaas-project/lbaas/bench/rig"
)

// Options say what to run.
type Options struct {
	Binary string // of lbaas
	Cases  []Case
	// Workers has a column for each number of the peer's workers.
	Workers []int
	// Rates says whether to run with AWS's rates off, on, or both.
	Rates   []bool
	Latency time.Duration
	// Limit is the longest that one measurement may take.
	Limit    time.Duration
	Progress io.Writer
}

// trial is one cell of the table.
type trial struct {
	Case

	workers int // of the peer; zero stands for lbaas
	rates   bool

	took  time.Duration
	calls rig.Calls
	err   error
}

var errLimit = errors.New("the time limit has passed")

// overdue reports whether throttling kept the peer at work until the limit. That
// is a result, where any other error is a failure.
func (t *trial) overdue() bool {
	return t.workers > 0 && t.calls.Throttled > 0 && errors.Is(t.err, errLimit)
}

func (t *trial) String() string {
	return fmt.Sprintf("%s, %s, rates %s", t.Name, productName(t.workers), onOff(t.rates))
}

// Run runs every trial and prints the table. The error tells which trials failed.
func Run(ctx context.Context, opts Options, out io.Writer) (err error) {
	var rows [][]*trial
	for _, rates := range opts.Rates {
		for _, c := range opts.Cases {
			if c.behind != nil && !rates {
				continue
			}
			row := []*trial{{Case: c, rates: rates}}
			for _, workers := range opts.Workers {
				row = append(row, &trial{Case: c, rates: rates, workers: workers})
			}
			rows = append(rows, row)
		}
	}
	if rows == nil {
		return errors.New("the cases chosen run only with AWS's rates on; choose others, or turn the rates on")
	}

	// Trials mostly wait, so they run side by side, the longest first. But each has
	// the processor to itself while it is set up, and for its first second.
	trials := slices.Concat(rows...)
	slices.SortStableFunc(trials, func(a, b *trial) int { return cmp.Compare(b.bound, a.bound) })
	var running sync.WaitGroup
	for _, t := range trials {
		turn, yield := context.WithCancel(ctx)
		running.Go(func() {
			defer yield()
			t.err = t.run(ctx, opts, func() { time.AfterFunc(time.Second, yield) })
			fmt.Fprintf(opts.Progress, "%s: %s\n", t, t.time())
		})
		<-turn.Done()
	}
	running.Wait()

	report(out, opts, rows)
	for _, t := range trials {
		if t.err != nil && !t.overdue() {
			err = errors.Join(err, fmt.Errorf("%s: %w", t, t.err))
		}
	}
	return err
}

func (t *trial) run(ctx context.Context, opts Options, began func()) (err error) {
	account, err := rig.NewAccount()
	if err != nil {
		return err
	}
	defer account.Close()
	var p product
	if t.workers > 0 {
		p = newPeer(t.workers, account)
	} else if p, err = newLbaas(opts.Binary, account); err != nil {
		return err
	}
	defer p.Close()

	s, seeded := newSite(account, p), account.State()
	if err := t.prepare(ctx, s); err != nil {
		return fmt.Errorf("setting up: %w", err)
	}
	account.SetLatency(opts.Latency)
	account.SetThrottling(t.rates)
	began()
	if err := t.measure(ctx, s, opts.Limit); err != nil {
		return err
	}
	if t.behind != nil {
		return s.want.checkCluster(account.State(), green) // blue's work was cut short
	}
	if err := s.want.checkAll(account.State()); err != nil {
		return err
	}
	// Only clean-up may come after the clock has stopped.
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	return rig.Poll(ctx, 50*time.Millisecond, func() error { return checkNoLitter(account.State(), seeded) })
}

// prepare makes what is given, with no latency and no rates.
func (t *trial) prepare(ctx context.Context, s *site) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	if err := s.resume(ctx); err != nil {
		return err
	}
	if err := s.apply(ctx, []rig.Service{rig.Plain(blue, 0)}); err != nil {
		return err
	}
	for _, cluster := range []string{blue, green} {
		given := slices.DeleteFunc(slices.Clone(t.given), func(s rig.Service) bool { return s.Cluster != cluster })
		if len(given) == 0 {
			continue
		}
		if err := s.apply(ctx, given); err != nil {
			return err
		}
	}
	s.paced = t.rates
	// lbaas is told AWS's rates at its start.
	if repace := t.rates && t.workers == 0; t.stopped || repace {
		if err := s.product.stop(); err != nil {
			return err
		}
		if !t.stopped {
			if err := s.resume(ctx); err != nil {
				return err
			}
		}
	}
	return s.account.Settle(ctx)
}

func (t *trial) measure(ctx context.Context, s *site, limit time.Duration) error {
	var bulk sync.WaitGroup
	defer bulk.Wait()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if t.behind != nil {
		bulk.Go(func() {
			if err := t.behind(ctx, s); err != nil {
				cancel(fmt.Errorf("the other cluster's work: %w", err))
			}
		})
		if err := rig.Pause(ctx, t.lead); err != nil {
			return err
		}
	}
	defer time.AfterFunc(limit, func() { cancel(errLimit) }).Stop()
	start := time.Now()
	err := t.do(ctx, s)
	t.took, t.calls = time.Since(start), s.account.TakeCalls()
	if err != nil {
		return errors.Join(context.Cause(ctx), err)
	}
	return nil
}
