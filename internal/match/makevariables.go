package match

import (
	"maps"
	"slices"
	"strings"
)

const (
	// maxChoices is how many ways one line of a makefile is read.
	maxChoices = 64
	// maxReferences bounds a chain of make's variables that each refer to the next.
	maxReferences = 128
	// makeUnset stands for the value of a variable that only an earlier call can have set.
	makeUnset = "$(_)"
)

// values are those of make's variables, by name.
type values map[string]string

// makeVariables are those of one run of make.
type makeVariables struct {
	// fixed has those of the command line and make's own, which the file cannot change.
	fixed values
	// layers has first those of the environment and the file, and then those of each arm or target that is open.
	layers []values
	// choices has the variables that stand for a value which depends on a conditional.
	choices map[string]choice
	// shell has those that the call has set, and exports the names of those that a recipe's shell gets from make.
	shell   *variable
	exports []string
	// obeysShell is set if the file's values are only defaults for those of the shell.
	obeysShell bool
	// includes is set once the file has included another, which is not read and may have changed any value.
	includes bool
	// expanded counts the bytes that were filled in, since variables may refer to each other without end.
	// reread counts those of a line's further expansions, and frozen those filled in at a :=. Each has a bound of its own.
	expanded, reread, frozen int
}

// start takes the assignments on the command line of this make and those above it, and the variables that the call has set.
func (m *makeVariables) start(settings []string, shell *variable) {
	m.fixed, m.layers = values{"MAKE": "make"}, []values{{}}
	m.choices, m.shell = map[string]choice{}, shell
	for v := range shell.visible() {
		value := strings.ReplaceAll(v.value, "$", "$$")
		if !v.exported || v.inBranch {
			value = m.choose(len(m.choices), []string{value, makeUnset})
		}
		m.layers[0][v.name] = value
	}
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		name = strings.TrimRight(name, ":+?")
		m.fixed[name] = strings.ReplaceAll(value, "$", "$$")
		m.export(name)
	}
}

func (m *makeVariables) export(names ...string) {
	for _, name := range names {
		if len(m.exports) < maxChoices && !slices.Contains(m.exports, name) {
			m.exports = append(m.exports, name)
		}
	}
}

func (m *makeVariables) lookUp(name string) (value string, known bool) {
	value, known = m.fixed[name]
	for i := len(m.layers) - 1; i >= 0 && !known; i-- {
		value, known = m.layers[i][name]
	}
	return value, known
}

// enter keeps the assignments that follow apart until leave. It reports false if too many layers are open.
func (m *makeVariables) enter() bool {
	if len(m.layers) > maxDepth {
		return false
	}
	m.layers = append(m.layers, values{})
	return true
}

func (m *makeVariables) leave() values {
	last := m.layers[len(m.layers)-1]
	m.layers = m.layers[:len(m.layers)-1]
	return last
}

// assign follows a line such as "export FLAGS += -v".
func (m *makeVariables) assign(line string) {
	left, value, _ := strings.Cut(line, "=")
	words := strings.Fields(strings.TrimRight(left, ":?+! "))
	name := nth(words, max(0, len(words)-1))
	value = strings.TrimLeft(value, " \t")                      // Make keeps the spaces at its end, and a conditional minds them.
	if nth(words, 0) == "export" || m.shell.find(name) != nil { // What came from the environment goes back into it.
		m.export(name)
	}
	if _, isFixed := m.fixed[name]; isFixed && nth(words, 0) != "override" {
		return
	}
	old, isSet := m.lookUp(name)
	switch {
	case strings.HasSuffix(left, "!"): // It is a command's output.
		value = "$(shell)"
	case strings.HasSuffix(left, "?") && isSet, m.obeysShell && m.shell.find(name) != nil && nth(words, 0) != "override":
		value = m.withDefault(old, value)
	case strings.HasSuffix(left, "+"):
		value = strings.TrimLeft(old+" "+value, " ")
	case strings.HasSuffix(left, ":"):
		value = m.freeze(name, old, value)
	}
	if len(value) > maxPath && isSet {
		value = old
	}
	delete(m.fixed, name)
	m.layers[len(m.layers)-1][name] = value
}

// freeze fills in the value of a := with those of that moment. Past the bound, it fills in only the variable's own.
func (m *makeVariables) freeze(name, old, value string) string {
	e := expansion{variables: m, freezes: true, spent: &m.frozen, limit: maxFileSize}
	if filled := e.expand(value, 0); m.frozen < maxFileSize {
		return filled
	}
	if strings.Count(value, "$")*len(old) >= maxScript {
		return value
	}
	return strings.NewReplacer("$("+name+")", old, "${"+name+"}", old).Replace(value)
}

// expansions returns what a text may be in the shell: first with the first arm of every choice, then with one other arm, and so on.
func (m *makeVariables) expansions(text string) (texts []string) {
	queue := []picks{{}}
	for i := 0; i < len(queue) && (i == 0 || m.reread < maxScript); i++ {
		if len(queue[i]) > 1 && m.reread > maxScript/4 {
			break // The rest of the bound is for later lines, one arm at a time.
		}
		e := expansion{variables: m, picked: queue[i], spent: &m.expanded, limit: maxFileSize}
		if i > 0 {
			e.spent, e.limit = &m.reread, maxScript
			m.reread += max(len(text), minParsed)
		}
		if expanded := e.expand(text, 0); !slices.Contains(texts, expanded) {
			texts = append(texts, expanded)
		}
		for _, c := range e.open {
			for arm := 1; arm < len(c.arms) && len(queue) < maxChoices; arm++ {
				next := maps.Clone(e.picked)
				next[c.conditional] = arm
				if !slices.ContainsFunc(queue, func(p picks) bool { return maps.Equal(p, next) }) {
					queue = append(queue, next)
				}
			}
		}
	}
	return texts
}

// picks says which arm of each conditional is taken. Of one that it lacks, the first is.
type picks map[int]int

// An expansion is one way to fill in a text.
type expansion struct {
	variables *makeVariables
	picked    picks
	// freezes is set for the value of a :=, which stays a text of make's. Its choices are picked when it is used.
	freezes bool
	// open has the choices that it met and that were not picked.
	open  []choice
	spent *int
	limit int
}

// expand turns make's references into what the shell gets. One that is not known becomes a shell's that is not.
func (e *expansion) expand(text string, depth int) string {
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
		if end > 1 && strings.Contains(name, "$") && len(name) < maxExpansion && depth < maxReferences {
			name = e.expand(name, depth+1)
		}
		value, known := e.value(name)
		*e.spent += len(value)
		switch {
		case e.freezes && (rest[0] == '$' || strings.Contains(name, "#") || name == "MAKECMDGOALS"):
			out.WriteString("$" + rest[:end])
		case rest[0] == '$':
			out.WriteString("$")
		case known && depth < maxReferences && *e.spent < e.limit:
			out.WriteString(e.expand(value, depth+1))
		default:
			out.WriteString("${_}")
		}
		text = rest[end:]
	}
}

func (e *expansion) value(name string) (value string, known bool) {
	c, isChoice := e.variables.choices[name]
	if !isChoice {
		return e.variables.lookUp(name)
	}
	arm, picked := e.picked[c.conditional]
	if !picked && len(e.open) < maxChoices {
		e.open = append(e.open, c)
	}
	return c.arms[arm], true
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
