package main

import (
	"fmt"
	"io"
	"strings"
	"time"
)

// report writes Markdown.
type report struct{ out io.Writer }

// say writes a paragraph.
func (r report) say(format string, args ...any) { fmt.Fprintf(r.out, format+"\n\n", args...) }

// A table's first row is its head.
type table [][]string

func (t *table) add(cells ...string) { *t = append(*t, cells) }

func (r report) print(t table) {
	for i, row := range t {
		cells := append(row, make([]string, len(t[0])-len(row))...)
		fmt.Fprintf(r.out, "| %s |\n", strings.Join(cells, " | "))
		if i == 0 {
			fmt.Fprintf(r.out, "|%s\n", strings.Repeat("---|", len(row)))
		}
	}
	fmt.Fprintln(r.out)
}

func verdict(met bool) string {
	if met {
		return "yes"
	}
	return "**no**"
}

func ms(d time.Duration) string {
	if d >= 100*time.Millisecond {
		return fmt.Sprintf("%.0f ms", d.Seconds()*1000)
	}
	return fmt.Sprintf("%.2f ms", d.Seconds()*1000)
}

func times(ratio float64) string { return fmt.Sprintf("%.2fx", ratio) }

func mib(bytes float64) string { return fmt.Sprintf("%.1f MiB", bytes/(1<<20)) }

func percent(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }
