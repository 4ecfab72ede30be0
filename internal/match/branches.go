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
	return at.source != ""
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
		if certain {
			w.statements(src, item.Stmts, at)
		} else if possible {
			at.branch(func() { w.statements(src, item.Stmts, at) })
		}
		if certain && item.Op == syntax.Break {
			return
		}
	}
}

// branches walks those of an if statement that may run.
func (w *walker) branches(src string, clause *syntax.IfClause, at *scope) {
	for doubt := false; clause != nil; clause = clause.Else {
		w.statements(src, clause.Cond, at)
		holds, sure := false, false
		if len(clause.Cond) == 1 {
			holds, sure = at.decides(src, clause.Cond[0])
		}
		if doubt = doubt || !sure && clause.Cond != nil; doubt && (holds || !sure) {
			at.branch(func() { w.statements(src, clause.Then, at) })
		} else if holds || !sure {
			w.statements(src, clause.Then, at)
		}
		if holds && sure {
			return
		}
	}
}

// decides says whether a test holds, if it compares texts that are certain.
func (at *scope) decides(src string, stmt *syntax.Stmt) (holds, sure bool) {
	var words []string
	if clause, ok := stmt.Cmd.(*syntax.TestClause); ok {
		if test, ok := clause.X.(*syntax.BinaryTest); ok {
			x, isWord := test.X.(*syntax.Word)
			if y, alsoWord := test.Y.(*syntax.Word); isWord && alsoWord {
				words = []string{"[", unquote(src, x), test.Op.String(), unquote(src, y)}
			}
		}
	} else {
		words = wordsOf(src, stmt.Cmd)
	}
	if len(words) < 4 || len(words) > 5 || words[0] != "[" && words[0] != "test" || !slices.Contains([]string{"=", "==", "!="}, words[2]) {
		return false, false
	}
	left, sureLeft := at.sureValue(words[1])
	right, sureRight := at.sureValue(words[3])
	return like(right, left) != (words[2] == "!=") != stmt.Negated, sureLeft && sureRight && at.source != ""
}
