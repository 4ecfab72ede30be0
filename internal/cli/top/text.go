package top

import (
	"strings"

	"github.com/charmbracelet/x/ansi"

	"meshd/internal/cli/table"
	"meshd/steer"
)

// tone is how a piece of text stands out. The words never depend on it.
type tone int

const (
	normal tone = iota
	faint
	strong
	good
	wary
	bad
	chosen
)

// cell is text from anywhere, not yet safe to print.
type cell struct {
	text string
	tone tone
}

// stated is a cell whose tone says whether the state is good news.
func stated(state string) cell {
	switch state {
	case "ok", "confirmed", "connected", "working":
		return cell{state, good}
	case "unsure", "pending", "deferred", "stopped", "paused":
		return cell{state, wary}
	case "failed", "refused", "evicted":
		return cell{state, bad}
	}
	return cell{state, normal}
}

// clean makes text unable to act on the terminal. It also leaves out the joiner
// and the emoji selector, on whose width terminals disagree.
func clean(text string) string {
	return strings.Map(func(r rune) rune {
		if r == '\u200d' || r == '\ufe0f' {
			return -1
		}
		return r
	}, steer.Printable(text))
}

// canvas turns cells into lines. Everything on the screen goes through line or table.
type canvas struct {
	width int
	// plain has no styles at all; without colour, bold and reverse remain.
	plain, colour bool
}

func (c canvas) line(cells ...cell) string {
	var b strings.Builder
	for _, cell := range cells {
		b.WriteString(c.paint(cell.tone, clean(cell.text)))
	}
	return ansi.Truncate(strings.TrimRight(b.String(), " "), c.width, "…")
}

func (c canvas) paint(t tone, text string) string {
	var style ansi.Style
	switch {
	case c.plain || text == "":
	case t == chosen:
		style = style.Reverse(true).Bold()
	case t == faint:
		style = style.Faint()
	case t == strong, t == bad && !c.colour:
		style = style.Bold()
	case !c.colour:
	case t == good:
		style = style.ForegroundColor(ansi.Green)
	case t == wary:
		style = style.ForegroundColor(ansi.Yellow)
	case t == bad:
		style = style.ForegroundColor(ansi.Red).Bold()
	}
	if len(style) == 0 {
		return text
	}
	return style.Styled(text)
}

// bar is a line in reverse across the window.
func (c canvas) bar(text string) string {
	return c.line(cell{table.Pad(clean(text), c.width), chosen})
}

// wrapped is text on as many lines as it takes.
func (c canvas) wrapped(text string, t tone) (lines []string) {
	for part := range strings.SplitSeq(ansi.Wrap(clean(text), c.width, ""), "\n") {
		lines = append(lines, c.line(cell{part, t}))
	}
	return lines
}

// table aligns rows. A row's last cell takes what is left, and no other column
// more than a quarter of the window.
func (c canvas) table(rows [][]cell) (lines []string) {
	painted := make([][]string, len(rows))
	for i, row := range rows {
		for _, cell := range row {
			painted[i] = append(painted[i], c.paint(cell.tone, clean(cell.text)))
		}
	}
	for _, line := range table.Lines(painted, 2, max(12, c.width/4)) {
		lines = append(lines, ansi.Truncate(line, c.width, "…"))
	}
	return lines
}
