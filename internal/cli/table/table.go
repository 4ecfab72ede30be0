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
	// widths is by column, and measured by text: measuring is slow, and most cells repeat.
	widths, measured := map[int]int{}, map[string]int{}
	for _, row := range rows {
		for i := range len(row) - 1 {
			if _, known := measured[row[i]]; !known {
				measured[row[i]] = ansi.StringWidth(row[i])
			}
			widths[i] = max(widths[i], min(measured[row[i]], widest))
		}
	}
	lines := make([]string, len(rows))
	for n, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			switch room := widths[i] - measured[cell]; {
			case i == len(row)-1:
				line.WriteString(cell)
			case room < 0:
				line.WriteString(Pad(ansi.Truncate(cell, widths[i], "…"), widths[i]+gap))
			default:
				line.WriteString(cell + strings.Repeat(" ", room+gap))
			}
		}
		lines[n] = strings.TrimRight(line.String(), " ")
	}
	return lines
}

// Pad adds spaces to text until it has a width.
func Pad(text string, width int) string {
	return text + strings.Repeat(" ", max(0, width-ansi.StringWidth(text)))
}
