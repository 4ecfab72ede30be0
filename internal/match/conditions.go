package match

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// testIn returns the words of a test of one text or two, without its brackets.
func testIn(src string, stmt *syntax.Stmt) []string {
	clause, ok := stmt.Cmd.(*syntax.TestClause)
	if !ok {
		words := wordsOf(src, stmt.Cmd)
		if nth(words, 0) == "[" && len(words) > 1 {
			return words[1 : len(words)-1]
		} else if nth(words, 0) == "test" {
			return words[1:]
		}
		return nil
	}
	switch test := clause.X.(type) {
	case *syntax.UnaryTest:
		if x, ok := test.X.(*syntax.Word); ok {
			return []string{test.Op.String(), unquote(src, x)}
		}
	case *syntax.BinaryTest:
		x, isWord := test.X.(*syntax.Word)
		if y, alsoWord := test.Y.(*syntax.Word); isWord && alsoWord {
			return []string{unquote(src, x), test.Op.String(), unquote(src, y)}
		}
	}
	return nil
}

// decides says whether a test holds. That is sure if it compares texts that are certain, and otherwise only likely.
func (at *scope) decides(src string, stmt *syntax.Stmt) (holds, sure bool) {
	if either, ok := stmt.Cmd.(*syntax.BinaryCmd); ok && either.Op == syntax.OrStmt && !stmt.Negated {
		if holds, _ = at.decides(src, either.Y); !holds {
			holds, _ = at.decides(src, either.X)
		}
		return holds, false
	}
	words := testIn(src, stmt)
	if len(words) == 3 && at.source != "" && slices.Contains([]string{"=", "==", "!="}, words[1]) {
		left, sureLeft := at.sureValue(words[0])
		if right, sureRight := at.sureValue(words[2]); sureLeft && sureRight {
			return like(right, left) != (words[1] == "!=") != stmt.Negated, true
		}
	}
	return !stmt.Negated && at.likely(words), false
}

// likely reports whether a test holds for the values that the call has given, or looks for one of the script's arguments.
func (at *scope) likely(words []string) bool {
	if at.variables.inBranches(words...) != nil {
		return false
	}
	if len(words) == 3 && slices.Contains([]string{"=", "==", "-eq"}, words[1]) {
		return at.wasGiven(words[2]) || at.variables.fill(words[0]) == words[2]
	}
	value := at.variables.fill(nth(words, 1))
	return len(words) == 2 && words[0] == "-n" && value != "" && !strings.ContainsAny(value, "$`")
}
