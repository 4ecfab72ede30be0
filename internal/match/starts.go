package match

import (
	"slices"
	"strings"
)

// A Start is the least that a call must do to match a pattern: a glob for a program and perhaps a
// subcommand, or one of the constants. Testing a call for one is far quicker than reading the pattern.
type Start string

const (
	anyCall      Start = ""
	anyWrite     Start = ">"
	anyStatement Start = ";"
)

// Starts returns the starts of which a call must have one to match any of the patterns.
func (p Patterns) Starts() (starts []Start) {
	if len(p.Tools) > 0 {
		return []Start{anyCall}
	}
	if len(p.Paths) > 0 {
		starts = append(starts, anyWrite)
	}
	for _, pattern := range p.Commands {
		shapes, _ := parseCommandPattern(pattern)
		for i := range shapes {
			starts = append(starts, shapes[i].start())
		}
	}
	slices.Sort(starts)
	return slices.Compact(starts)
}

func (s *shape) start() Start {
	program, sub := s.name, ""
	switch {
	case s.text != "":
		// A star in a text may reach past the end of the program's name.
		program, _, _ = strings.Cut(s.text, " ")
		if before, _, starred := strings.Cut(program, "*"); starred && !strings.Contains(program, "/") {
			program = before + "*"
		}
	case s.statement != "":
		return anyStatement
	case !s.starred && len(s.args) > 0 && s.args[0].kind == subcommand:
		sub = s.args[0].text
	}
	if strings.Contains(program, "/") || strings.Contains(program, " ") || strings.ContainsFunc(program+sub, special) {
		return anyCall
	}
	return Start(strings.ToLower(program) + " " + sub)
}

// Has reports whether the call has a start.
func (k *Checker) Has(start Start) bool {
	switch start {
	case anyCall:
		return true
	case anyWrite:
		return len(k.files()) > 0
	case anyStatement:
		return slices.ContainsFunc(k.walked().commands, func(c *command) bool { return c.language != 0 })
	}
	program, sub, _ := strings.Cut(string(start), " ")
	named := func(name string) bool { return like(program, strings.ToLower(name)) }
	for _, c := range k.walked().commands {
		if !named(c.name) && !slices.ContainsFunc(c.spelt(), func(head []string) bool { return named(head[0]) }) {
			continue
		}
		m := comparison{of: c, disk: &k.disk}
		if sub == "" || slices.ContainsFunc(c.args, func(a argument) bool { return m.is(sub, &a) }) {
			return true
		}
	}
	return false
}
