package match

import (
	"path"
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// A script often does many things, and its arguments pick one. So in a script a function counts
// only when it is called, and a branch does not count if the arguments rule it out.

// A function is one that the call, or a script that it runs, has declared.
type function struct {
	src, source string
	firstLine   int
	body        *syntax.Stmt
}

// callsFunction walks a function's body. It reports false if the command may also be a program.
func (w *walker) callsFunction(words []string, at *scope) bool {
	f, declared := w.functions[words[0]]
	if !declared || !w.repeats(int(f.body.End().Offset()-f.body.Pos().Offset())) {
		return false
	}
	// Inside itself the name is taken for the program that the function wraps.
	delete(w.functions, words[0])
	there := *at
	there.source, there.firstLine, there.depth = f.source, f.firstLine, at.depth+1
	there.bind(words[1:])
	w.statement(f.src, f.body, &there)
	w.functions[words[0]] = f
	at.dir = there.dir
	at.takeOver(there.variables)
	return at.source != ""
}

// takeOver gives the shell's variables the values that a function has left in them. They may have been its own.
func (at *scope) takeOver(left *variable) {
	before := at.variables
	for v := left; v != nil && v != before; v = v.earlier {
		if old := before.find(v.name); v.replaces != nil && old != nil && old.value != v.value && left.find(v.name) == v {
			kept := *v
			kept.inBranch, kept.sure = true, false
			at.push(&kept)
		}
	}
}

// branch walks what may run. Unless it is likely to, the variables that it sets may also keep their earlier values.
func (at *scope) branch(likely bool, walk func()) {
	before := at.variables
	walk()
	for v := at.variables; !likely && v != nil && v != before; v = v.earlier {
		v.inBranch = true
	}
}

// arms walks those of a case statement that may run.
func (w *walker) arms(src string, clause *syntax.CaseClause, at *scope) {
	w.statement(src, clause.Word, at)
	value, sure := at.sureValue(unquote(src, clause.Word))
	for _, item := range clause.Items {
		certain := false
		possible := slices.ContainsFunc(item.Patterns, func(word *syntax.Word) bool {
			pattern, known := at.sureValue(unquote(src, word))
			matches, err := path.Match(pattern, value)
			certain = sure && known && matches
			return !sure || !known || matches || err != nil || value != path.Base(value) && value != ""
		})
		if possible {
			given := slices.ContainsFunc(item.Patterns, func(word *syntax.Word) bool { return at.wasGiven(unquote(src, word)) })
			at.branch(certain || given, func() { w.statements(src, item.Stmts, at) })
		}
		if certain && item.Op == syntax.Break {
			return
		}
	}
}

// wasGiven reports whether a word is one of the script's arguments, or the letter of one, as a loop that reads them would find.
func (at *scope) wasGiven(word string) bool {
	return word != "" && (slices.Contains(at.given, word) || len(word) == 1 && slices.Contains(at.given, "-"+word))
}

// branches walks those of an if statement that may run.
func (w *walker) branches(src string, clause *syntax.IfClause, at *scope) {
	for reached := true; clause != nil; clause = clause.Else {
		w.statements(src, clause.Cond, at)
		holds, sure := clause.Cond == nil, clause.Cond == nil
		if len(clause.Cond) == 1 {
			holds, sure = at.decides(src, clause.Cond[0])
		}
		if holds || !sure {
			at.branch(reached && holds, func() { w.statements(src, clause.Then, at) })
		}
		if holds && sure {
			return
		}
		reached = reached && sure
	}
}
