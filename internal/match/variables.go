package match

import (
	"os"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// maxVariables bounds those that are followed at once.
const maxVariables = 256

// A variable has a value that the call itself gives it. It hides the earlier ones of its name.
type variable struct {
	name, value string
	earlier     *variable
	count       int
}

func (v *variable) lookUp(name string) (value string, ok bool) {
	for ; v != nil; v = v.earlier {
		if v.name == name {
			return v.value, true
		}
	}
	return "", false
}

// fill puts the values that are known into a word, and leaves the rest as they are.
func (v *variable) fill(word string) string {
	if v == nil || len(word) > maxPath || strings.Count(word, "$") > maxDepth {
		return word
	}
	return os.Expand(word, func(name string) string {
		if value, ok := v.lookUp(name); ok {
			return value
		}
		return "${" + name + "}"
	})
}

// set gives a variable a value, in which $PWD and its like mean what they do now.
func (w *walker) set(name, value string, at *scope) {
	next := &variable{name: name, value: at.variables.fill(value)}
	if strings.HasPrefix(next.value, "$") {
		if path, known := w.expand(value, *at); known {
			next.value = path
		}
	}
	if len(next.value) > maxPath {
		next.value = "$_"
	}
	if at.variables != nil && at.variables.count < maxVariables {
		next.earlier, next.count = at.variables, at.variables.count+1
	}
	at.variables = next
}

// assign follows the assignments of a simple command. Those in front of a program hold for that alone, until undo.
func (w *walker) assign(src string, cmd syntax.Command, at *scope) (undo func()) {
	before, lasting := at.variables, true
	var assignments []*syntax.Assign
	switch cmd := cmd.(type) {
	case *syntax.CallExpr:
		assignments, lasting = cmd.Assigns, len(cmd.Args) == 0
	case *syntax.DeclClause:
		assignments = cmd.Args
	}
	for _, a := range assignments {
		switch {
		case a.Name == nil || a.Naked:
		case a.Append || a.Array != nil || a.Index != nil:
			w.set(a.Name.Value, "$_", at)
		default:
			w.set(a.Name.Value, unquote(src, a.Value), at)
		}
	}
	return func() {
		if !lasting {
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
	for i, item := range over.Items {
		if i > 0 && !w.repeats(int(clause.End().Offset()-clause.DoPos.Offset())) {
			break
		}
		w.set(over.Name.Value, unquote(src, item), at)
		for _, stmt := range clause.Do {
			w.statement(src, stmt, at)
		}
	}
	return true
}

// named walks a command whose program is in a variable.
func (w *walker) named(words []string, stdin string, at scope) {
	if program := at.variables.fill(words[0]); !strings.Contains(program, "$") && w.repeats(len(program)) {
		at.depth++
		w.command(append(strings.Fields(program), words[1:]...), stdin, &at)
	}
}

// repeats reports whether there is time to walk so many bytes again.
func (w *walker) repeats(size int) bool {
	w.repeated += size
	return w.repeated <= maxScript
}

// placed adds what a program's own variables say of where it acts. Its options outrank them.
func (in *invocation) placed(name string, variables *variable) {
	if variables == nil {
		return
	}
	p, _ := programs(name)
	for v := range strings.FieldsSeq(p.variables) {
		value, ok := variables.lookUp(v)
		switch {
		case !ok:
		case p.repo != "" && len(in.repos) == 0:
			in.repos = []string{value}
		case p.repo == "" && len(in.dirs) == 0:
			in.dirs = []string{value}
		}
	}
	for i, repo := range in.repos {
		in.repos[i] = variables.fill(repo)
	}
}
