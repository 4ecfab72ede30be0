package match

import (
	"cmp"
	"slices"
	"strings"

	"meshd/steer"
)

// A Part is one command of a call, or one file that it writes.
type Part struct {
	// Program is empty for a file, whose one word is its path.
	Program string
	Words   []string
}

// Parts returns the parts of the call that fall under a standing veto.
func (k *Checker) Parts(veto *steer.Order) (parts []Part) {
	repo := veto.To.Repo
	whole := slices.ContainsFunc(veto.Tools, func(p string) bool { return k.isTool(strings.ToLower(strings.TrimSpace(p))) })
	for i := range k.walked().commands {
		c := &k.walked().commands[i]
		runs := func(pattern string) bool {
			parsed, err := parseCommandPattern(pattern)
			return err == nil && (parsed.matchesCommand(c) || k.disk.runsInAnyCase(parsed, c)) && (repo == "" || k.commandActsIn(c, repo))
		}
		if whole || slices.ContainsFunc(veto.Commands, runs) {
			words := []string{c.folder + c.program}
			for _, a := range c.args {
				words = append(words, a.text)
			}
			parts = append(parts, Part{c.program, words})
		}
	}
	for _, f := range k.files() {
		if whole || slices.ContainsFunc(veto.Paths, func(p string) bool { return k.under(parsePathPattern(p), f) }) {
			parts = append(parts, Part{Words: []string{cmp.Or(f.inside, f.path)}})
		}
	}
	return parts
}

// IsOnly reports whether all that a standing veto matches of the call is one given command.
func (k *Checker) IsOnly(veto *steer.Order, command string) bool {
	if strings.TrimSpace(k.call.Command) == strings.TrimSpace(command) {
		return true
	}
	given, anywhere := k.call, *veto
	given.Command, given.Paths, anywhere.To.Repo = command, nil, ""
	parts := k.Parts(veto)
	return len(parts) > 0 && slices.EqualFunc(parts, NewChecker(given).Parts(&anywhere), func(a, b Part) bool {
		return a.Program != "" && slices.Equal(a.Words, b.Words)
	})
}
