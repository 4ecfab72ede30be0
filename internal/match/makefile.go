package match

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"meshd/internal/match/programs"
)

// maxMade bounds the bytes of makefiles that are parsed for one call. Each make parses its file anew.
const maxMade = 8 * maxFileSize

// recipeMarks may begin a line of a recipe, and are not for the shell.
const recipeMarks = "@-+ \t"

// A makefile has the plain rules and variables of one file.
type makefile struct {
	makeVariables
	path, goal string
	rules      map[string]*rule
}

type rule struct {
	needs  []string
	recipe []recipeLine
	// sets has the assignments that hold for this target and those that it needs.
	sets   []string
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
	if !at.mayDescend() || w.made > maxMade {
		return
	}
	at.makeSettings = slices.Concat(at.makeSettings, slices.DeleteFunc(in.texts(operand), func(word string) bool { return !strings.Contains(word, "=") }))
	at.makeObeysShell = at.makeObeysShell || in.has("-e")
	for _, name := range names {
		m := &makefile{path: w.locate(name, at), rules: map[string]*rule{}}
		text := w.contents(m.path, maxFileSize)
		if text == "" {
			continue
		}
		w.made += len(text)
		m.obeysShell = at.makeObeysShell
		m.start(at.makeSettings, at.variables)
		m.parse(text)
		var targets []string
		for a := range in.each(operand) {
			if !strings.Contains(a.text, "=") && (!a.doubtful || m.rules[a.text] != nil) {
				targets = append(targets, a.text)
			}
		}
		m.fixed["MAKECMDGOALS"] = strings.Join(targets, " ")
		if targets == nil {
			goal, _ := m.lookUp(".DEFAULT_GOAL")
			targets = m.names(cmp.Or(goal, m.goal))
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
	if r.sets != nil && m.enter() {
		defer m.leave()
	}
	for _, assignment := range r.sets {
		m.assign(assignment)
	}
	for _, need := range r.needs {
		if _, err := os.Stat(filepath.Join(at.dir, need)); err != nil || m.isPhony(need) {
			w.makeTarget(m, need, at)
		}
	}
	m.fixed["@"], m.fixed["<"] = target, nth(r.needs, 0)
	recipe := r.recipe
	if len(recipe) > 1 && m.rules[".ONESHELL"] != nil {
		recipe = []recipeLine{{inOneShell(recipe), recipe[1].line}}
	}
	w.makeEnvironment(m, &at)
	for _, step := range recipe {
		for _, text := range m.expansions(step.text) {
			w.descend(strings.TrimLeft(text, recipeMarks), m.path, step.line, at)
		}
	}
}

// makeEnvironment gives a recipe's shell the variables that make exports, with each value that they may have.
func (w *walker) makeEnvironment(m *makefile, at *scope) {
	for _, name := range m.exports {
		if _, isSet := m.lookUp(name); !isSet || !w.repeats(len(name)) {
			continue
		}
		for i, value := range m.expansions("$(" + name + ")") {
			at.branch(i == 0, func() {
				w.set(name, value, at)
				at.variables.exported = true
			})
		}
	}
}

// inOneShell joins the lines of a recipe, without the marks that make takes from their starts.
func inOneShell(lines []recipeLine) string {
	var text strings.Builder
	for _, line := range lines {
		text.WriteString(strings.TrimLeft(line.text, recipeMarks) + "\n")
	}
	return strings.TrimSpace(text.String())
}

func (m *makefile) isPhony(target string) bool {
	return m.rules[".PHONY"] != nil && slices.Contains(m.rules[".PHONY"].needs, target)
}

func (m *makefile) parse(text string) {
	var current []*rule
	var open conditionals
	var defined []recipeLine
	lines := strings.Split(text, "\n")
	for i := 0; i < len(lines); i++ {
		first := i
		for strings.HasSuffix(lines[i], `\`) && i+1 < len(lines) {
			i++
		}
		step := recipeLine{strings.ReplaceAll(strings.Join(lines[first:i+1], "\n"), "\\\n", " "), first + 1}
		line, _, _ := strings.Cut(step.text, "#")
		word, rest := firstWord(line)
		isRecipe := strings.HasPrefix(step.text, "\t") && current != nil
		switch at := strings.IndexAny(line, ":="); {
		case word == "endef" && defined != nil:
			if !open.skips() {
				m.assign(defined[0].text + "=" + inOneShell(defined[1:]))
			}
			defined = nil
			continue
		case defined != nil:
			defined = append(defined, step)
			continue
		case word == "define":
			defined = []recipeLine{{text: strings.TrimRight(rest, ":= ")}}
			continue
		case !isRecipe && programs.Has("ifeq ifneq ifdef ifndef else endif", word):
			open.follow(&m.makeVariables, line)
			continue
		case open.skips():
			continue
		case isRecipe:
		case programs.Has("include -include sinclude", word):
			m.includes = true
			continue
		case at < 0 && word == "export":
			m.export(strings.Fields(rest)...)
			continue
		case at < 0:
			continue
		case strings.HasPrefix(strings.TrimLeft(line[at:], ":"), "="):
			m.assign(line)
			if len(open) == 0 { // In a conditional, the rule may go on in another arm.
				current = nil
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
	for len(open) > 0 {
		open.follow(&m.makeVariables, "endif")
	}
}

func (m *makefile) addRules(targets, needs string) (rules []*rule) {
	names, needed := m.names(targets), m.names(needs)
	for _, target := range names[:min(len(names), maxFiles)] {
		if m.rules[target] == nil {
			m.rules[target] = &rule{}
		}
		r := m.rules[target]
		rules = append(rules, r)
		if strings.Contains(needs, "=") {
			r.sets = append(r.sets, needs)
			continue
		}
		r.needs = append(r.needs, needed...)
		if m.goal == "" && target[0] != '.' && !strings.Contains(target, "%") {
			m.goal = target
		}
	}
	return rules
}

// names returns the targets that a list may stand for.
func (m *makefile) names(list string) []string {
	return strings.Fields(strings.Join(m.expansions(list), " "))
}

// firstWord splits a line of a makefile after its first word.
func firstWord(line string) (word, rest string) {
	line = strings.TrimSpace(line)
	end := strings.IndexAny(line+" ", " \t")
	return line[:end], strings.TrimSpace(line[end:])
}
