package match

import (
	"slices"
	"strings"

	"meshd/internal/match/programs"
)

// runs reports whether a command has a shape.
func (k *Checker) runs(s *shape, c *command) bool {
	if c.harmless && !s.harmless || c.name == programs.PackageScript && s.name != c.name {
		return false
	}
	if !k.hasWords(s, c) || s.capitalised != "" && !k.disk.meansLowered(s.capitalised, c) {
		return false
	}
	if s.statement != "" && !like(s.statement, " "+k.walked().codeOf(c)+" ") {
		return false
	}
	for outer := c.parent; s.within != nil && outer != nil; outer = outer.parent {
		if k.runs(s.within, outer) {
			return true
		}
	}
	return s.within == nil
}

func (k *Checker) hasWords(s *shape, c *command) bool {
	if s.text != "" {
		return k.hasText(s.text, c)
	}
	if s.statement != "" && c.language == 0 {
		return false
	}
	if k.begins(s, c, c.name, nil) {
		return true
	}
	if lower := strings.ToLower(c.name); lower != c.name && k.begins(s, c, lower, nil) {
		return k.disk.findsInAnyCase(c)
	}
	if !s.starred {
		return false
	}
	return slices.ContainsFunc(c.spelt()[1:], func(head []string) bool { return k.begins(s, c, head[0], head) })
}

// begins reports whether a command has a shape's program and arguments. If head is given, it is spelt that way.
func (k *Checker) begins(s *shape, c *command, name string, head []string) bool {
	if !like(s.name, name) {
		return false
	}
	for wanted := range s.readings {
		found := false
		for args := range c.readings {
			cmp := comparison{args: args, head: head, of: c, disk: &k.disk}
			if found = cmp.follows(wanted); found {
				break
			}
		}
		if !found {
			return false
		}
	}
	return true
}

// like reports whether a text matches a pattern in which a star is any text. It takes the leftmost
// place for each part: with no other wildcard, that never needs taking back.
func like(pattern, text string) bool {
	part, pattern, starred := strings.Cut(pattern, "*")
	text, ok := strings.CutPrefix(text, part)
	if !ok || !starred {
		return ok && text == ""
	}
	for ok {
		if part, pattern, starred = strings.Cut(pattern, "*"); !starred {
			return strings.HasSuffix(text, part)
		}
		_, text, ok = strings.Cut(text, part)
	}
	return false
}

// A comparison holds one reading of a command against a pattern's arguments.
type comparison struct {
	args []argument
	head []string
	of   *command
	disk *disk
}

// likeWord is like for words that may be paths, to which ./ before and / after make no difference.
func (m *comparison) likeWord(pattern, word string) bool {
	if like(pattern, word) {
		return true
	}
	trim := func(path string) string {
		if len(path) > len("/") {
			return strings.TrimPrefix(strings.TrimSuffix(path, "/"), "./")
		}
		return path
	}
	if pattern, word = trim(pattern), trim(word); pattern == "*" {
		return false // It was ./*, which is not every word.
	}
	return like(pattern, word) || m.of.namesFiles && like(strings.ToLower(pattern), strings.ToLower(word)) && m.disk.ignoresCase(m.of.dir)
}

// is reports whether an operand is like a pattern's. Only a message in the pattern matches a message.
func (m *comparison) is(pattern string, a *argument) bool {
	if a.prose && strings.Contains(pattern, "*") && !strings.Contains(pattern, " ") {
		return false
	}
	return m.likeWord(pattern, a.text) || slices.ContainsFunc(a.also, func(text string) bool { return like(pattern, text) })
}

// follows reports whether the command has a pattern's options, and begins with its operands.
func (m *comparison) follows(wanted []argument) bool {
	operands := make([]string, 0, 8)
	for i := 0; i < len(wanted); i++ {
		switch w := &wanted[i]; {
		case w.kind != option:
			operands = append(operands, w.text)
		case i+1 < len(wanted) && wanted[i+1].doubtful && m.hasOption(w, true):
			i++ // The word after an option is its value if the command has it as that.
		case !m.hasOption(w, w.valued):
			return false
		}
	}
	if m.of.anyOrder && m.head == nil {
		return m.hasAll(operands)
	}
	return m.hasFirst(operands)
}

func (m *comparison) hasOption(w *argument, withValue bool) bool {
	for i := range m.args {
		a := &m.args[i]
		if a.kind != option {
			continue
		}
		word, _, _ := strings.Cut(a.word, "=")
		named := len(w.text) > len("-x") && like(w.text, word)
		for name := range strings.SplitSeq(a.names, "=") {
			named = named || like(w.text, name)
		}
		if named && (!withValue || m.likeWord(w.value, a.value) || like(w.text+w.value, a.word)) {
			return true
		}
	}
	return false
}

// hasAll reports whether the command has the operands in any order, after its subcommand.
func (m *comparison) hasAll(patterns []string) bool {
	hasSubcommand := slices.ContainsFunc(m.args, func(a argument) bool { return a.kind == subcommand })
	if hasSubcommand && !m.hasFirst(patterns[:min(1, len(patterns))]) {
		return false
	}
	return !slices.ContainsFunc(patterns, func(pattern string) bool {
		return pattern != "*" && !slices.ContainsFunc(m.args, func(a argument) bool { return a.kind != option && m.is(pattern, &a) })
	})
}

// hasFirst reports whether the command's operands begin with some. A pattern that
// begins with a star may pass over operands, and a star alone may stand for none.
func (m *comparison) hasFirst(patterns []string) bool {
	// reached[n] is set if the words so far can be the first n operands.
	reached := append(make([]bool, 0, 16), make([]bool, len(patterns)+1)...)
	reached[0] = true
	done := func() bool {
		for n, pattern := range patterns {
			reached[n+1] = reached[n+1] || reached[n] && pattern == "*"
		}
		return reached[len(patterns)]
	}
	take := func(a *argument) {
		passed := a.doubtful || isAssignment(a.text) || strings.HasPrefix(a.text, "+")
		for n := len(patterns) - 1; n >= 0; n-- {
			reached[n+1] = reached[n+1] || reached[n] && m.is(patterns[n], a)
			reached[n] = reached[n] && (passed || strings.HasPrefix(patterns[n], "*"))
		}
	}
	for _, word := range after(m.head, 1) {
		if done() {
			return true
		}
		take(&argument{text: word})
	}
	for i := 0; i < len(m.args) && !done(); i++ {
		if a := &m.args[i]; a.kind == operand || a.kind == subcommand && m.head == nil {
			take(a)
		}
	}
	return done()
}
