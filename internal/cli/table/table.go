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
	var widths []int
	for _, row := range rows {
		for i := range len(row) - 1 {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], min(widthOf(row[i]), widest))
		}
	}
	lines := make([]string, len(rows))
	var line []byte
	for n, row := range rows {
		line = line[:0]
		for i, cell := range row {
			if i == len(row)-1 {
				line = append(line, cell...)
				break
			}
			width := widthOf(cell)
			if width > widths[i] {
				cell = ansi.Truncate(cell, widths[i], "…")
				width = widthOf(cell)
			}
			line = append(append(line, cell...), strings.Repeat(" ", widths[i]+gap-width)...)
		}
		lines[n] = strings.TrimRight(string(line), " ")
	}
	return lines
}

// widthOf is [ansi.StringWidth], which is slow even for plain text.
func widthOf(text string) int {
	for i := range len(text) {
		if text[i] < ' ' || text[i] > '~' {
			return ansi.StringWidth(text)
		}
	}
	return len(text)
}

// Pad adds spaces to text until it has a width.
func Pad(text string, width int) string {
	return text + strings.Repeat(" ", max(0, width-widthOf(text)))
}
