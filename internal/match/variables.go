package match

import (
	"cmp"
	"iter"
	"os"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// maxVariables bounds those that are followed at once.
const maxVariables = 1024

// A variable has a value that the call itself gives it. It hides the earlier ones of its name.
type variable struct {
	name, value string
	// items are those of an array, whose value is unknown.
	items []string
	// earlier is the one that was set before it, and replaces the last of its own name.
	earlier, replaces *variable
	count             int
	// inBranch is set if it may not have been given this value.
	inBranch bool
	// exported is set if the programs that the shell starts are known to get it.
	exported bool
	// sure is set if it is an argument of the script, or a copy of one, and no branch can have changed it.
	sure bool
}

func (v *variable) find(name string) *variable {
	for v != nil && v.name != name {
		v = v.earlier
	}
	return v
}

// visible yields the latest variable of each name.
func (v *variable) visible() iter.Seq[*variable] {
	return func(yield func(*variable) bool) {
		seen := map[string]bool{}
		for v := v; v != nil && (seen[v.name] || yield(v)); v = v.earlier {
			seen[v.name] = true
		}
	}
}

// inherit is for a new shell, which may not get a variable that was set but not exported.
func (w *walker) inherit(at *scope) {
	if at.variables == nil || !w.repeats(at.variables.count) {
		return
	}
	for v := range at.variables.visible() {
		if !v.exported && !v.inBranch && syntax.ValidName(v.name) {
			at.push(&variable{name: v.name, value: v.value, inBranch: true, replaces: &variable{name: v.name, inBranch: true}})
		}
	}
}

func (v *variable) lookUp(name string) (value string, ok bool) {
	if v = v.find(name); v == nil {
		return "", false
	}
	return v.value, true
}

// fill puts the values that are known into a word, and leaves the rest as they are.
func (v *variable) fill(word string) string {
	if len(word) > maxPath || strings.Count(word, "$") > maxDepth {
		return word
	}
	return v.fillText(word)
}

func (v *variable) fillText(text string) string {
	if v == nil || !strings.Contains(text, "$") || strings.Count(text, "$") > maxVariables {
		return text
	}
	filled := false
	result := os.Expand(text, func(reference string) string {
		name, fallback, _ := strings.Cut(reference, ":-")
		if value, ok := v.lookUp(name); ok {
			filled = true
			return cmp.Or(value, fallback)
		}
		return "${" + reference + "}"
	})
	if !filled {
		return text
	}
	return result
}

// sureValue returns a word's value, and whether no other is possible.
func (at *scope) sureValue(word string) (value string, sure bool) {
	value = at.variables.fill(word)
	sure = !strings.ContainsAny(value, "$`")
	os.Expand(word, func(reference string) string {
		name, _, _ := strings.Cut(reference, ":-")
		v := at.variables.find(name)
		sure = sure && v != nil && v.sure
		return ""
	})
	return value, sure
}

func (at *scope) push(v *variable) {
	if at.variables != nil && at.variables.count < maxVariables {
		v.earlier, v.count = at.variables, at.variables.count+1
	}
	at.variables = v
}

// set gives a variable a value, in which $PWD and its like mean what they do now.
// If it comes from a variable that a branch has set, it may also have what comes from that one's earlier value.
func (w *walker) set(name, value string, at *scope) {
	old := at.variables.find(name)
	next := &variable{name: name, value: at.variables.fill(value), replaces: old, exported: old != nil && old.exported}
	if earlier := *at; earlier.revert(at.variables.inBranches(value), "") {
		other := &variable{name: name, value: earlier.variables.fill(value), replaces: old}
		next.inBranch, next.replaces = true, other
		other.inBranch = other.value == "" || other.replaces != nil && other.replaces.inBranch
	}
	if strings.HasPrefix(next.value, "$") {
		if path, known := w.expand(value, *at); known {
			next.value = path
		}
	}
	if len(next.value) > maxPath {
		next.value = unknown
	}
	if strings.Contains(value, "$") && next.replaces == nil {
		_, next.sure = at.sureValue(value)
	}
	at.push(next)
}

// export has the programs that the shell starts get a variable.
func (at *scope) export(name string) {
	if v := at.variables.find(name); v != nil && !v.exported {
		exported := *v
		exported.exported = true
		at.push(&exported)
	}
}

func (w *walker) setArray(src string, a *syntax.Assign, at *scope) {
	w.set(a.Name.Value, unknown, at)
	array := at.variables
	if a.Append && array.replaces != nil {
		array.items = slices.Clone(array.replaces.items)
	}
	for _, item := range a.Array.Elems {
		if item.Value != nil && len(array.items) < maxBraced {
			array.items = append(array.items, at.withArguments([]string{unquote(src, item.Value)})...)
		}
	}
}

// assign follows the assignments of a simple command. Those in front of a program hold for that alone, until undo.
func (w *walker) assign(src string, cmd syntax.Command, at *scope) (undo func()) {
	before, lasting := at.variables, true
	var assignments []*syntax.Assign
	var exports bool
	switch cmd := cmd.(type) {
	case *syntax.CallExpr:
		assignments, lasting = cmd.Assigns, len(cmd.Args) == 0
		exports = !lasting
	case *syntax.DeclClause:
		assignments, exports = cmd.Args, cmd.Variant.Value == "export" || nth(wordsOf(src, cmd), 1) == "-x"
	}
	for _, a := range assignments {
		switch {
		case a.Name == nil || a.Naked:
		case a.Array != nil:
			w.setArray(src, a, at)
		case a.Index != nil:
			w.set(a.Name.Value, unknown, at)
		case a.Append:
			w.set(a.Name.Value, "${"+a.Name.Value+"}"+unquote(src, a.Value), at)
		default:
			w.set(a.Name.Value, unquote(src, a.Value), at)
		}
		if exports && a.Name != nil {
			at.export(a.Name.Value)
		}
	}
	assigned := at.variables
	return func() {
		if !lasting && at.variables == assigned { // Otherwise the command has set some, as read does.
			at.variables = before
		}
	}
}

// loop walks a for loop's body for each of its items, as far as there is time. It reports false for any other kind of loop.
func (w *walker) loop(src string, clause *syntax.ForClause, at *scope) bool {
	over, ok := clause.Loop.(*syntax.WordIter)
	if !ok || len(over.Items) == 0 {
		return false
	}
	w.statement(src, over, at)
	var items []string
	for _, item := range over.Items {
		spelt := at.variables.fields(src, item)
		if len(spelt) < 2 {
			spelt = unbraced(src, item)
		}
		items = append(items, spelt...)
	}
	for i, item := range at.withArguments(items) {
		if i > 0 && !w.repeats(int(clause.End().Offset()-clause.DoPos.Offset())) {
			break
		}
		w.set(over.Name.Value, item, at)
		w.statements(src, clause.Do, at)
	}
	return true
}

// named walks a command whose program is in a variable, and reports whether that is known.
func (w *walker) named(words []string, at scope) bool {
	program := likelyProgram(at.variables.fill(words[0]))
	if strings.Contains(program, "$") || !w.repeats(len(program)) {
		return false
	}
	at.depth++
	w.command(append(strings.Fields(program), words[1:]...), &at)
	return true
}

// likelyProgram returns the program that $(which git) looks up, or that ${GIT:-git} falls back on. It leaves any other word as it is.
func likelyProgram(word string) string {
	for _, lookUp := range [...]string{"$(which ", "$(command -v ", "$(type -P ", "$(type -p "} {
		if name, ok := strings.CutPrefix(word, lookUp); ok {
			return name[:strings.IndexAny(name+")", " )")]
		}
	}
	if _, fallback, ok := strings.Cut(word, ":-"); ok && strings.HasPrefix(word, "${") {
		return strings.Replace(fallback, "}", "", 1)
	}
	return word
}

// repeats reports whether there is time to walk so many bytes again.
func (w *walker) repeats(size int) bool {
	w.repeated += size
	return w.repeated <= maxScript
}
