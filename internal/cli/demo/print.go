package demo

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

const (
	width  = 80
	margin = "       "
)

// Text returns the step for a person, as the nth of the story, in 80 columns.
func (s Step) Text(n int, colour bool) string {
	paint := func(style ansi.Style, text string) string {
		if colour {
			return style.Styled(text)
		}
		return text
	}
	bold := ansi.Style{}.Bold()
	lines := []string{paint(bold, fmt.Sprintf("%d. %s", n, s.Title))}
	for i := 0; i < len(s.Events); i++ {
		e := s.Events[i]
		if e.Actor == person {
			lines = append(lines, fmt.Sprintf("%5s$ %s", e.Machine, paint(bold, e.Command)))
			lines = append(lines, fold(margin, e.Output)...)
			continue
		}
		who := "agent on " + e.Machine
		for ; i+1 < len(s.Events) && alike(e, s.Events[i+1]); i++ {
			who = strings.Replace(who, "agent ", "agents ", 1) + ", " + s.Events[i+1].Machine
		}
		tint := ansi.Green
		switch e.Outcome {
		case refused:
			tint = ansi.Red
		case waits:
			tint = ansi.Yellow
		}
		lines = append(lines, fmt.Sprintf("     > %s: %s ... %s", who, e.Command, paint(bold.ForegroundColor(tint), e.Outcome)))
		for _, line := range fold(margin+"| ", e.Output) {
			lines = append(lines, paint(ansi.Style{}.ForegroundColor(ansi.Cyan), line))
		}
	}
	return strings.Join(lines, "\n") + "\n"
}

// alike reports whether two agents did and saw the same.
func alike(a, b Event) bool {
	a.Machine = b.Machine
	return a == b
}

// fold wraps text behind a prefix. A table's row goes on under its last column.
func fold(prefix, text string) (lines []string) {
	columns := regexp.MustCompile(`^.{0,36}   `)
	for line := range strings.Lines(text) {
		lead := columns.FindString(line)
		row, hang := prefix+lead, prefix+strings.Repeat(" ", len(lead))
		if ansi.StringWidth(prefix+line) <= width {
			lines = append(lines, strings.TrimRight(prefix+line, " \n"))
			continue
		}
		for i, word := range strings.Fields(line[len(lead):]) {
			switch {
			case i == 0:
				row += word
			case ansi.StringWidth(row+" "+word) > width:
				lines, row = append(lines, row), hang+word
			default:
				row += " " + word
			}
		}
		lines = append(lines, row)
	}
	return lines
}

// columns returns some of a table's, so that it fits.
func columns(table string, wanted ...string) string {
	rows := strings.Split(table, "\n")
	heads := regexp.MustCompile(`\S+( \S+)* *`).FindAllStringIndex(rows[0], -1)
	kept := make([]string, len(rows))
	for n, head := range heads {
		if !slices.Contains(wanted, strings.TrimSpace(rows[0][head[0]:head[1]])) {
			continue
		}
		for i, row := range rows {
			end := min(head[1], len(row))
			if n == len(heads)-1 {
				end = len(row)
			}
			kept[i] += row[min(head[0], end):end]
		}
	}
	return strings.Join(kept, "\n")
}
