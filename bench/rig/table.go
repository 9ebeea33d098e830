package rig

import (
	"fmt"
	"io"
	"strings"
	"time"
)

// PrintTable writes a Markdown table whose first row is its heading.
func PrintTable(w io.Writer, title string, rows [][]string) {
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], len([]rune(cell)), 3)
		}
	}
	fmt.Fprintf(w, "\n%s\n\n", title)
	for n, row := range rows {
		line, rule := fmt.Sprintf("| %-*s |", widths[0], row[0]), "|"+strings.Repeat("-", widths[0]+2)+"|"
		for i := 1; i < len(row); i++ {
			line += fmt.Sprintf(" %*s |", widths[i], row[i])
			rule += strings.Repeat("-", widths[i]+1) + ":|"
		}
		if fmt.Fprintln(w, line); n == 0 {
			fmt.Fprintln(w, rule)
		}
	}
}

// Time writes d to about three figures.
func Time(d time.Duration) string {
	switch {
	case d < time.Millisecond:
		return Figure(d.Seconds()*1e6) + " µs"
	case d < time.Second:
		return Figure(d.Seconds()*1e3) + " ms"
	}
	return Figure(d.Seconds()) + " s"
}

// Figure writes x to about three figures, with no exponent.
func Figure(x float64) string {
	switch {
	case x < 10:
		return fmt.Sprintf("%.2f", x)
	case x < 100:
		return fmt.Sprintf("%.1f", x)
	}
	return fmt.Sprintf("%.0f", x)
}
