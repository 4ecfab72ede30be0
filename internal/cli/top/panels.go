package top

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"meshd/internal/client"
	"meshd/internal/human"
	"meshd/internal/status"
	"meshd/internal/words"
)

// panel is a title over a list, of which only the lines in sight are drawn.
type panel struct {
	// title is empty if lines starts with column heads instead.
	title string
	count int
	lines func(from, n int) []string
}

func fixed(title string, lines []string) panel {
	return panel{title, len(lines), func(from, n int) []string { return lines[from : from+n] }}
}

func (m *model) machines() panel {
	draw := func(from, n int) []string {
		rows := [][]cell{{{"MACHINE", faint}, {"STATE", faint}, {"/MIN", faint}, {"RUNNING", faint}, {"REPEATS", faint}, {"TOKENS", faint}, {"SEEN   ", faint}, {"HARNESS", faint}, {"PROJECT", faint}, {"LANE", faint}}}
		for _, r := range m.rows[from : from+n] {
			rows = append(rows, r.cells(m.members, m.now))
		}
		// While some columns have nothing to say, their room is better spent on the others.
		dropUnless := func(from, to int, says func(*status.Session) bool) {
			if slices.ContainsFunc(m.rows, func(r row) bool { return r.session != nil && says(r.session) }) {
				return
			}
			for i, cells := range rows {
				if len(cells) > to {
					rows[i] = slices.Delete(cells, from, to)
				}
			}
		}
		dropUnless(5, 6, func(s *status.Session) bool { return s.Tokens != nil })
		dropUnless(4, 5, func(s *status.Session) bool { return s.Repeats > 1 })
		dropUnless(2, 4, func(s *status.Session) bool { return s.Calls+len(s.Running) > 0 })
		inner := m.canvas
		inner.width = max(1, m.width-2)
		lines := inner.table(rows)
		for i, line := range lines {
			if lines[i] = ansi.Truncate("  "+line, m.width, ""); i > 0 && from+i-1 == m.selected && !m.plain {
				lines[i] = m.bar("> " + ansi.Strip(line))
			}
		}
		return lines
	}
	return panel{count: len(m.rows), lines: draw}
}

func (m *model) listOf(title, none string, lines []status.Line, cells func(status.Line) []cell) panel {
	if len(lines) == 0 {
		return fixed(title, []string{m.line(cell{"  " + none, faint})})
	}
	return panel{title, len(lines), func(from, n int) []string {
		var rows [][]cell
		for _, l := range lines[from : from+n] {
			rows = append(rows, append([]cell{{}}, cells(l)...))
		}
		return m.table(rows)
	}}
}

// action is a line's kind and address, with a session's id cut short so that its machine shows.
// A lift goes by the line that it ends, since "lift all" would seem to end every one.
func action(l status.Line) string {
	if l.Lifts != "" {
		return fmt.Sprintf("%s %.8s", l.Verb(), l.Lifts)
	}
	if id, machine, ok := strings.Cut(l.To, "@"); ok && !client.IsPlace(id) {
		return fmt.Sprintf("%s %.8s@%s", l.Verb(), id, machine)
	}
	return strings.TrimSpace(l.Verb() + " " + l.To)
}

func (m *model) inForce() panel {
	title, none := "In force", "no pause or standing veto"
	if m.unwrittenStop {
		none = "a stop that is not on disk; no other pause or standing veto"
	} else if m.ownerHolds != "" {
		none = m.ownerHolds + "; no other pause or standing veto"
	}
	if m.rules != "" {
		title, none = title+": "+m.rules, none+" beside the rules"
	}
	return m.listOf(title, none, m.lasting, func(l status.Line) []cell {
		cells := []cell{{action(l), wary}, {"by " + l.From, normal}, {human.Span(max(0, l.Expires.Sub(m.now))) + " left", normal}, {words.Terms(l), normal}}
		if m.page == inForcePage || m.plain {
			id := cell{fmt.Sprintf("%.8s", l.ID), faint}
			if l.ID == m.picked {
				id = cell{"> " + id.text, chosen}
			}
			return append([]cell{id}, cells...)
		}
		return cells
	})
}

func (m *model) recent() panel {
	title := "Newest lines"
	if m.refused > 0 {
		title += fmt.Sprintf(", with %d refused here", m.refused)
	}
	return m.listOf(title, "no lines", m.newest, func(l status.Line) []cell {
		text := words.Terms(l)
		if l.Reason != "" {
			text = "(" + l.Reason + ") " + text
		}
		return []cell{{human.Ago(l.Time, m.now), faint}, {action(l), normal}, {"by " + cmp.Or(l.From, "?"), normal}, stated(l.State), {text, normal}}
	})
}

// receipts puts the outcome first and then the machines that need a look, so
// that a short panel hides only good news.
func (m *model) receipts() panel {
	title, o := fmt.Sprintf("Receipts: %s %s", m.sent.kind, m.sent.target.name), m.outcome
	switch {
	case o.unsent != nil:
		return fixed(title, m.wrapped("  failed: "+o.unsent.Error(), bad))
	case o.err != nil:
		return fixed(title, m.wrapped("  SENT, but there is no report: "+o.err.Error(), bad))
	case o.report == nil:
		return fixed(title, []string{m.line(cell{"  sending…", wary})})
	}
	r := *o.report
	machines := slices.SortedStableFunc(slices.Values(r.Machines), func(a, b status.MachineReceipt) int {
		return cmp.Or(b.Outcome.Compare(a.Outcome), len(b.Warning)-len(a.Warning))
	})
	var rows [][]cell
	for _, machine := range machines {
		rows = append(rows, []cell{{}, {machine.Name, normal}, stated(words.Answer(machine)), {words.Detail(r, machine, m.now), normal}})
	}
	lines := append([]string{m.line(cell{"  ", normal}, stated(string(r.Outcome)), cell{": " + words.Effect(r, m.now), normal})}, m.table(rows)...)
	for _, note := range r.Notes {
		// The hints are written for the command line.
		note, _, _ = strings.Cut(strings.Replace(note, "add --also-new", `choose "new sessions too"`, 1), "; follow it with")
		for _, line := range (canvas{max(1, m.width-2), m.plain, m.colour}).wrapped(note, faint) {
			lines = append(lines, ansi.Truncate("  "+line, m.width, ""))
		}
	}
	return fixed(fmt.Sprintf("%s (%.8s)", title, r.ID), lines)
}

func (m *model) help() panel {
	var lines []string
	for _, text := range []string{
		"s  stop the selected row: park its tool calls, and suspend its running commands",
		"p  pause it: refuse its tool calls from the next one on",
		"r  resume it: end every pause and stop on it, whoever sent them",
		"v  veto: tell it to drop something        t  tell it something",
		"S P R V T  the same to all sessions. Each asks first, and only Enter sends",
		"l  lift one pause, stop or veto, and leave the rest: select it, and press l again",
		"a  allow a call that waits, d  deny it: select it, and press the key again",
		"/  show only the rows that have some words. Esc shows all again",
		"tab  give the window to the receipts, the steers in force, the newest lines",
		"↑ ↓ j k PgUp PgDn Home End  select or scroll        q  quit",
		"",
		"/MIN is tool calls in the last minute. RUNNING is the session's commands, with their age.",
		"The busiest come first.",
		"needs: it waits for a person, for so long. REPEATS is how often its latest calls have come round unchanged.",
		"working: in a turn.  idle: waits for its person.  paused: its tool calls are held.",
		"stopped: its commands are too.  UNGUARDED: an agent with no hook, which nothing holds.",
		"admitted: the line counts on this machine.",
	} {
		lines = append(lines, m.wrapped(text, normal)...)
	}
	return fixed("Help", lines)
}
