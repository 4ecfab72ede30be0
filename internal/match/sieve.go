package match

import (
	"strings"
	"unicode"
)

// A sieve rules out most patterns of commands for a call by looking for their plain
// words, which costs far less than parsing them.
type sieve struct {
	call Call
	// letters is the shell text in lower case, without what quoting adds. It is of no
	// use if the text has escapes or sets a variable, either of which can spell anything.
	letters string
	escapes bool
}

func newSieve(c Call) sieve {
	letters := strings.Map(func(r rune) rune {
		if r == '\'' || r == '"' || r == '$' {
			return -1
		}
		return unicode.ToLower(r)
	}, c.Command)
	sets := strings.Contains(c.Command, "=") || strings.Contains(c.Command, "for") || strings.Contains(c.Command, "select")
	return sieve{c, letters, strings.ContainsAny(c.Command, "\\\x00\r") || sets && strings.Contains(c.Command, "$")}
}

// mayRun reports false only if the pattern cannot match. The text must have the
// letters of its words, but for flags, folders and an interpreter, which have other spellings.
func (s sieve) mayRun(pattern string) bool {
	if s.call.Command == "" || s.escapes || strings.ContainsFunc(pattern, special) {
		return s.call.Command != ""
	}
	first := true
	for word := range strings.FieldsSeq(strings.ToLower(pattern)) {
		p := program{}
		if word = word[strings.LastIndexByte(word, '/')+1:]; first {
			p, _ = programs(plainName(word))
		}
		if first = false; strings.HasPrefix(word, "-") || p.runs == aScript || p.runs == asShell {
			continue
		}
		for letters := range strings.FieldsFuncSeq(word, func(r rune) bool { return !unicode.IsLetter(r) }) {
			if !strings.Contains(s.letters, letters) {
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
