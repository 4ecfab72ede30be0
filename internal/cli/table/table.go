// Package table aligns columns for a terminal. Unlike text/tabwriter, it counts
// a colour as no width and a wide character as two.
package table

import (
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// Lines returns a line for each row, with gap spaces between columns. A row's last
// cell takes the room that it needs, and any other is cut to the widest allowed.
func Lines(rows [][]string, gap, widest int) []string {
	widths := map[int]int{}
	for _, row := range rows {
		for i := range len(row) - 1 {
			widths[i] = max(widths[i], min(ansi.StringWidth(row[i]), widest))
		}
	}
	lines := make([]string, len(rows))
	for n, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			if i < len(row)-1 {
				cell = Pad(ansi.Truncate(cell, widths[i], "…"), widths[i]+gap)
			}
			line.WriteString(cell)
		}
		lines[n] = strings.TrimRight(line.String(), " ")
	}
	return lines
}

// Pad adds spaces to text until it has a width.
func Pad(text string, width int) string {
	return text + strings.Repeat(" ", max(0, width-ansi.StringWidth(text)))
}
