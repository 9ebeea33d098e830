// Package scale times the server itself, with many claims, on a sandbox that
// answers at once and does not throttle.
package scale

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/lbaas-project/lbaas/bench/rig"
	"github.com/lbaas-project/lbaas/clients"
)

// Options say what to run.
type Options struct {
	Binary string // of lbaas
	Stores []string
	// Claims has a run for each size, a multiple of Clusters.
	Claims []int
	// Nodes is the size of the large cluster.
	Nodes int
	// Repeats is how often each feature is timed, and Window how long each rate is.
	Repeats  int
	Window   time.Duration
	Progress io.Writer
}

// Run measures one server at a time, and prints the tables.
func Run(ctx context.Context, opts Options, out io.Writer) error {
	var summaries []*sheet
	defer func() { printSheets(out, "The server, by store and number of claims.", summaries) }()
	for _, store := range opts.Stores {
		for _, claims := range opts.Claims {
			summary := &sheet{heading: fmt.Sprint(store, ", ", claims), progress: opts.Progress}
			summaries = append(summaries, summary)
			features, err := runFleet(ctx, opts, store, claims, summary)
			if err != nil {
				return fmt.Errorf("%s claims: %w", summary.heading, err)
			}
			printSheets(out, fmt.Sprintf("Features on %s with %d claims: the median of %d, with the sandbox's time.", store, claims, opts.Repeats), features)
		}
	}
	return nil
}

func runFleet(ctx context.Context, opts Options, store string, claims int, summary *sheet) (features []*sheet, err error) {
	f := &fleet{}
	if f.account, err = rig.NewAccount(); err != nil {
		return nil, err
	}
	defer f.account.Close()
	if f.server, err = rig.NewServer(opts.Binary, f.account); err != nil {
		return nil, err
	}
	defer f.server.Close()
	if f.store, err = openBackend(store, f.server.Dir); err != nil {
		return nil, err
	}
	defer f.store.Close()
	defer f.server.Kill() // before its store goes

	f.plan(claims, opts.Nodes)
	if err := f.server.Start(ctx, f.flags()...); err != nil {
		return nil, err
	}
	if f.admin, err = clients.Dial(f.server.Endpoints.GRPC, f.server.AdminToken); err != nil {
		return nil, err
	}
	defer func() { f.admin.Close() }()
	for _, c := range f.clusters {
		if c.token, err = f.server.Register(ctx, c.name, c.nodes); err != nil {
			return nil, err
		}
	}
	for _, m := range []measure{create, restart, rates(opts.Window), changes, nodeChange} {
		if err := m(ctx, f, summary); err != nil {
			return nil, err
		}
	}
	if features, err = f.features(ctx, opts.Repeats); err != nil {
		return nil, err
	}
	return features, peak("Peak RSS after all of this, and the features")(ctx, f, summary)
}

// sheet is a column of a table.
type sheet struct {
	heading  string
	titles   []string
	values   map[string]string
	progress io.Writer // optional
}

func (s *sheet) note(title, value string) {
	if s.values == nil {
		s.values = map[string]string{}
	}
	s.titles, s.values[title] = append(s.titles, title), value
	if s.progress != nil {
		fmt.Fprintf(s.progress, "%s: %s: %s\n", s.heading, title, value)
	}
}

func printSheets(out io.Writer, caption string, sheets []*sheet) {
	titles := []string{""}
	for _, s := range sheets {
		for _, title := range s.titles {
			if !slices.Contains(titles, title) {
				titles = append(titles, title)
			}
		}
	}
	rows := make([][]string, len(titles))
	for i, title := range titles {
		rows[i] = []string{title}
		for _, s := range sheets {
			if i == 0 {
				rows[i] = append(rows[i], s.heading)
			} else {
				rows[i] = append(rows[i], cmp.Or(s.values[title], "-"))
			}
		}
	}
	rig.PrintTable(out, caption, rows)
}
