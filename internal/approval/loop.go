package approval

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"meshd/internal/match"
	"meshd/steer"
)

// InLoop reports whether a call may run what a veto matches any number of times. A
// loop over a list is not such a call, as package match reads its body for each item.
func InLoop(command, cwd string, veto *steer.Order) bool {
	anywhere := *veto
	anywhere.To.Repo, anywhere.Tools = "", nil
	return slices.ContainsFunc(loops(command, 0), func(loop string) bool {
		return match.NewChecker(match.Call{Command: loop, Cwd: cwd}).Blocks(&anywhere)
	})
}

// loops returns the text of each loop with no list, also within quotes, which another shell may run.
func loops(text string, depth int) (found []string) {
	const deepest = 4
	file, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if err != nil || depth > deepest {
		return nil
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		repeats := false
		switch node := node.(type) {
		case *syntax.WhileClause:
			repeats = true
		case *syntax.ForClause:
			list, ok := node.Loop.(*syntax.WordIter)
			repeats = !ok || len(list.Items) == 0 || node.Select
		case *syntax.CallExpr:
			repeats = slices.ContainsFunc(node.Args, func(w *syntax.Word) bool { return w.Lit() == "foreach" }) ||
				len(node.Args) > 0 && node.Args[0].Lit() == "watch"
		case *syntax.SglQuoted:
			found = append(found, loops(node.Value, depth+1)...)
		case *syntax.DblQuoted:
			found = append(found, loops(text[node.Left.Offset()+1:node.Right.Offset()], depth+1)...)
			return false
		}
		if repeats {
			found = append(found, text[node.Pos().Offset():node.End().Offset()])
		}
		return !repeats
	})
	return found
}
