package match

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"meshd/internal/match/programs"
)

// A makefile has the plain rules and variables of one file. Both sides of a conditional count.
type makefile struct {
	path, goal string
	rules      map[string]*rule
	// variables has the last value that each is given, and plain the last outside a conditional.
	variables, plain values
	// expanded counts the references that were filled in, since variables may refer to each other without end.
	expanded int
}

// values are those of make's variables, by name.
type values map[string]string

type rule struct {
	needs  []string
	recipe []recipeLine
	walked bool
}

type recipeLine struct {
	text string
	line int
}

// make walks the recipes of the targets that a command names.
func (w *walker) make(in *invocation, at scope) {
	names := in.values("-f")
	if names == nil {
		names = []string{"GNUmakefile", "makefile", "Makefile"}
	}
	for _, name := range names {
		m := &makefile{path: w.locate(name, at), rules: map[string]*rule{}, variables: values{}, plain: values{}}
		m.set("MAKE", "make")
		if !at.mayDescend() || w.contents(m.path, maxFileSize) == "" {
			continue
		}
		m.parse(w.contents(m.path, maxFileSize))
		var targets []string
		for a := range in.each(operand) {
			if name, value, assigns := strings.Cut(a.text, "="); assigns {
				m.set(name, value)
			} else if !a.doubtful || m.rules[a.text] != nil {
				targets = append(targets, a.text)
			}
		}
		if targets == nil {
			targets = []string{cmp.Or(m.variables[".DEFAULT_GOAL"], m.goal)}
		}
		for _, target := range targets {
			w.makeTarget(m, target, at)
		}
		return
	}
}

// makeTarget also walks the targets that it needs and that are no files, since those always run.
func (w *walker) makeTarget(m *makefile, target string, at scope) {
	r := m.rules[target]
	if r == nil || r.walked {
		return
	}
	r.walked = true
	for _, need := range r.needs {
		if _, err := os.Stat(filepath.Join(at.dir, need)); err != nil || m.isPhony(need) {
			w.makeTarget(m, need, at)
		}
	}
	m.set("@", target)
	m.set("<", nth(r.needs, 0))
	for _, step := range r.recipe {
		for _, text := range slices.Compact([]string{m.expand(m.variables, step.text, 0), m.expand(m.plain, step.text, 0)}) {
			w.descend(strings.TrimLeft(text, "@-+ \t"), m.path, step.line, at)
		}
	}
}

// set gives a variable a value that no conditional changes.
func (m *makefile) set(name, value string) {
	m.variables[name], m.plain[name] = value, value
}

func (m *makefile) isPhony(target string) bool {
	return m.rules[".PHONY"] != nil && programs.Has(strings.Join(m.rules[".PHONY"].needs, " "), target)
}

func (m *makefile) parse(text string) {
	var current []*rule
	var conditionals int
	lines, defining := strings.Split(text, "\n"), false
	for i := 0; i < len(lines); i++ {
		first := i
		for strings.HasSuffix(lines[i], `\`) && i+1 < len(lines) {
			i++
		}
		step := recipeLine{strings.ReplaceAll(strings.Join(lines[first:i+1], "\n"), "\\\n", " "), first + 1}
		line, _, _ := strings.Cut(step.text, "#")
		word, _, _ := strings.Cut(strings.TrimSpace(line), " ")
		switch at := strings.IndexAny(line, ":="); {
		case word == "define" || word == "endef" || defining:
			defining = word != "endef"
			continue
		case strings.HasPrefix(step.text, "\t"):
		case programs.Has("ifeq ifneq ifdef ifndef", word):
			conditionals++
			continue
		case word == "endif":
			conditionals--
			continue
		case at < 0 || word == "else":
			continue
		case strings.HasPrefix(strings.TrimLeft(line[at:], ":"), "="):
			value := strings.TrimSpace(strings.TrimLeft(line[at:], ":")[1:])
			m.variables.assign(line[:at], value)
			if conditionals <= 0 {
				m.plain.assign(line[:at], value)
			}
			continue
		default:
			var needs string
			needs, step.text, _ = strings.Cut(strings.TrimLeft(line[at:], ":"), ";")
			current = m.addRules(line[:at], needs)
		}
		for _, r := range current {
			r.recipe = append(r.recipe, step)
		}
	}
}

func (v values) assign(left, value string) {
	words := strings.Fields(strings.TrimRight(left, "?+! "))
	name := nth(words, max(0, len(words)-1)) // After export or override.
	switch old, set := v[name]; {
	case strings.HasSuffix(left, "+") && len(old) < maxPath:
		v[name] = old + " " + value
	case !set || !strings.HasSuffix(left, "?"):
		v[name] = value
	}
}

func (m *makefile) addRules(targets, needs string) (rules []*rule) {
	names, needed := strings.Fields(m.expand(m.variables, targets, 0)), strings.Fields(m.expand(m.variables, needs, 0))
	for _, target := range names[:min(len(names), maxFiles)] {
		if m.rules[target] == nil {
			m.rules[target] = &rule{}
		}
		if m.goal == "" && target[0] != '.' && !strings.Contains(target, "%") {
			m.goal = target
		}
		r := m.rules[target]
		if !strings.Contains(needs, "=") { // That sets a variable for the target.
			r.needs = append(r.needs, needed...)
		}
		rules = append(rules, r)
	}
	return rules
}

// expand turns make's references into what the shell gets. One that is not known becomes a shell's that is not.
func (m *makefile) expand(variables values, text string, depth int) string {
	var out strings.Builder
	for {
		before, rest, found := strings.Cut(text, "$")
		if out.WriteString(before); !found || rest == "" {
			return out.String()
		}
		name, end := rest[:1], 1
		if name == "(" || name == "{" {
			end = closing(rest)
			name = rest[1:max(1, end-1)]
		}
		value, known := variables[name]
		switch m.expanded += len(value); {
		case name == "$":
			out.WriteString("$")
		case known && depth < maxDepth && m.expanded < maxFileSize:
			out.WriteString(m.expand(variables, value, depth+1))
		default:
			out.WriteString("${_}")
		}
		text = rest[end:]
	}
}

// closing returns the length of a text up to and with the bracket that closes its first.
func closing(text string) int {
	open := 0
	for i := range len(text) {
		switch text[i] {
		case '(', '{':
			open++
		case ')', '}':
			if open--; open == 0 {
				return i + 1
			}
		}
	}
	return len(text)
}
