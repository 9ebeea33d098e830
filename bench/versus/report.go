package versus

import (
	"fmt"
	"io"

	"github.com/lbaas-project/lbaas/bench/rig"
)

// report prints rows of trials, in each of which lbaas comes first.
func report(out io.Writer, opts Options, rows [][]*trial) {
	heading := []string{"Case", "Rates", "lbaas: calls", "time"}
	limitsHeading := []string{"Case", "Bound", "lbaas: over the bound", "throttled"}
	for _, workers := range opts.Workers {
		heading = append(heading, productName(workers)+": calls", "time", "ratio")
		limitsHeading = append(limitsHeading, productName(workers)+": over the bound", "throttled")
	}
	times, limits := [][]string{heading}, [][]string{limitsHeading}
	for _, row := range rows {
		ours := row[0]
		line := []string{ours.title, onOff(ours.rates), ours.callCount(), ours.time()}
		for _, theirs := range row[1:] {
			line = append(line, theirs.callCount(), theirs.time(), theirs.ratioTo(ours))
		}
		if times = append(times, line); !ours.rates {
			continue
		}
		line = []string{ours.title, none}
		if ours.bound > 0 {
			line[1] = rig.Time(ours.bound)
		}
		for _, t := range row {
			line = append(line, t.overBound(), t.throttled())
		}
		limits = append(limits, line)
	}
	rig.PrintTable(out, fmt.Sprintf("On the sandbox, with %s a call. Writes are in brackets; a ratio is the peer's time over lbaas's.", opts.Latency), times)
	if len(limits) > 1 {
		rig.PrintTable(out, "With rates on. The bound is the time that AWS's buckets need for the necessary writes.", limits)
	}
}

const none = "-"

func productName(workers int) string {
	if workers == 0 {
		return "lbaas"
	}
	return fmt.Sprint("peer×", workers)
}

func onOff(on bool) string {
	if on {
		return "on"
	}
	return "off"
}

// figure shows a value that grows with the trial's time.
func (t *trial) figure(text string) string {
	switch {
	case t.overdue():
		return "> " + text
	case t.err != nil:
		return "failed"
	}
	return text
}

func (t *trial) time() string { return t.figure(rig.Time(t.took)) }

func (t *trial) callCount() string {
	if t.behind != nil {
		return none // the sandbox cannot tell one cluster's calls from the other's
	}
	return t.figure(fmt.Sprintf("%d (%d)", t.calls.All, t.calls.Writes))
}

func (t *trial) ratioTo(ours *trial) string {
	if ours.err != nil {
		return none
	}
	return t.figure(rig.Figure(t.took.Seconds()/ours.took.Seconds()) + "×")
}

func (t *trial) overBound() string {
	if t.bound == 0 {
		return none
	}
	return t.figure(fmt.Sprintf("%.1f%%", 100*(t.took.Seconds()/t.bound.Seconds()-1)))
}

func (t *trial) throttled() string {
	if t.calls.All == 0 {
		return none
	}
	return fmt.Sprintf("%.1f%%", 100*float64(t.calls.Throttled)/float64(t.calls.All))
}
