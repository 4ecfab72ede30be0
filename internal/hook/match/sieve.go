package match

import (
	"slices"
	"strings"

	"meshd/steer"
)

// A sieve rules out most standing vetoes for a call by looking for their plain
// words, which costs far less than parsing their patterns.
type sieve struct {
	call Call
	// letters is the shell text without what quoting adds. It is of no use if
	// the text has escapes, which can spell anything.
	letters string
	escapes bool
}

func newSieve(c Call) sieve {
	letters := strings.Map(func(r rune) rune {
		if r == '\'' || r == '"' || r == '$' {
			return -1
		}
		return r
	}, c.Command)
	return sieve{c, letters, strings.ContainsAny(c.Command, "\\\x00\r")}
}

// MayBlock reports false only if the veto cannot block the call.
func (s sieve) MayBlock(veto *steer.Order) bool {
	return len(veto.Paths) > 0 && len(s.call.Paths) > 0 ||
		slices.ContainsFunc(veto.Tools, s.mayBeTool) ||
		s.call.Command != "" && slices.ContainsFunc(veto.Commands, s.mayRun)
}

func (s sieve) mayBeTool(pattern string) bool {
	pattern = strings.TrimSpace(pattern)
	if i := strings.IndexAny(pattern, `*?[{\/`); i >= 0 {
		pattern = pattern[:i]
	}
	return strings.HasPrefix(strings.ToLower(s.call.Tool), strings.ToLower(pattern))
}

// mayRun reports whether the text has each plain word of a pattern. A word with
// a folder is passed over, since folders are left off.
func (s sieve) mayRun(pattern string) bool {
	if s.escapes || strings.ContainsFunc(pattern, special) {
		return true
	}
	for word := range strings.SplitSeq(pattern, " ") {
		if strings.Contains(word, "/") {
			continue
		}
		for part := range strings.SplitSeq(word, "*") {
			if !strings.Contains(s.letters, part) {
				return false
			}
		}
	}
	return true
}

// special reports whether a character may mean more, or less, than itself. The
// underscore stands in for a long expansion.
func special(r rune) bool {
	plain := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
	return !plain && !strings.ContainsRune(" */.-=:", r)
}
