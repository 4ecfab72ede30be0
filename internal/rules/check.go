package rules

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"meshd/internal/match"
	"meshd/steer"
)

// nowhere is the folder in which examples are tried, so that the result is the same on every machine.
const nowhere = "/nonexistent/meshd/example"

// Check is [Parse] for a file that is about to be applied. It also finds the patterns that can
// match nothing, and the examples that do not hold. The problems are in the order of their lines.
func Check(file string) ([]Rule, []Problem) {
	all, problems := parse(file)
	var rules []Rule
	for _, e := range all {
		found := e.checkPatterns()
		if e.sound && len(found) == 0 {
			rules, found = append(rules, e.Rule), e.checkExamples()
		}
		problems = append(problems, found...)
	}
	slices.SortStableFunc(problems, func(a, b Problem) int { return a.Line - b.Line })
	return rules, problems
}

func (r *Rule) checkPatterns() (problems []Problem) {
	// The hints are written for the flags of a veto.
	noFlags := strings.NewReplacer("' --command '", "', '", "' --path '", "', '", "' --tool '", "', '",
		"a --command for", "a pattern for", "--command ", "commands with ", "--path ", "paths with ", "--tool ", "tools with ")
	check := func(key string, patterns []string, alone func([]string) match.Patterns) {
		for i := range patterns {
			if err := alone(patterns[i : i+1]).Check(); err != nil {
				problems = append(problems, r.Problem(key, i, noFlags.Replace(err.Error())))
			}
		}
	}
	check("commands", r.Veto.Commands, func(p []string) match.Patterns { return match.Patterns{Commands: p} })
	check("paths", r.Veto.Paths, func(p []string) match.Patterns { return match.Patterns{Paths: p} })
	check("tools", r.Veto.Tools, func(p []string) match.Patterns { return match.Patterns{Tools: p} })
	return problems
}

func (r *Rule) checkExamples() (problems []Problem) {
	for i, example := range r.Matches {
		if !r.matches(example) {
			problems = append(problems, r.Problem("matches", i, fmt.Sprintf("the rule does not match %.200q, which is under matches", example)))
		}
	}
	for i, example := range r.Passes {
		if r.matches(example) {
			problems = append(problems, r.Problem("passes", i, fmt.Sprintf("the rule matches %.200q, which is under passes", example)))
		}
	}
	return problems
}

// matches tries an example, wherever the rule is for. Several words are a command. One word is
// a command to the rule's commands, a file that is written to its paths, and a tool to its tools.
func (r *Rule) matches(example string) bool {
	try := func(call match.Call, patterns steer.Order) bool {
		call.Cwd, call.Home = nowhere, nowhere+"/home"
		return match.NewChecker(call).Blocks(&patterns)
	}
	v := r.Veto
	if strings.ContainsFunc(example, unicode.IsSpace) {
		return try(match.Call{Command: example}, steer.Order{Commands: v.Commands, Paths: v.Paths, Tools: v.Tools})
	}
	return try(match.Call{Command: example}, steer.Order{Commands: v.Commands}) ||
		try(match.Call{Paths: []string{example}}, steer.Order{Paths: v.Paths}) ||
		try(match.Call{Tool: example}, steer.Order{Tools: v.Tools})
}
