package match

import (
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// maxExpansion is the longest expansion that is kept as written. Expansions
// nest, and copying each one whole would take quadratic time.
const maxExpansion = 128

// unquote returns a word as the program would get it, but with expansions left
// as they are written. The expand package does more, and links in os/user.
func unquote(src string, word *syntax.Word) string {
	if word == nil {
		return ""
	}
	return unquoteParts(src, word.Parts, "")
}

// unquoteParts takes the characters that a backslash escapes in this place.
// None means all.
func unquoteParts(src string, parts []syntax.WordPart, escapable string) string {
	var b strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			b.WriteString(unescape(part.Value, escapable))
		case *syntax.DblQuoted:
			b.WriteString(unquoteParts(src, part.Parts, "$`\\\""))
		case *syntax.SglQuoted:
			if part.Dollar {
				b.WriteString(unescapeC(part.Value))
			} else {
				b.WriteString(part.Value)
			}
		default:
			start, end := int(part.Pos().Offset()), int(part.End().Offset())
			if start <= end && end <= min(len(src), start+maxExpansion) {
				b.WriteString(src[start:end])
			} else {
				b.WriteString("$_")
			}
		}
	}
	return b.String()
}

func unescape(s, escapable string) string {
	var b strings.Builder
	for i := 0; i < len(s); i++ {
		if s[i] == '\\' && i+1 < len(s) && (escapable == "" || strings.IndexByte(escapable, s[i+1]) >= 0) {
			i++
		}
		b.WriteByte(s[i])
	}
	return b.String()
}

// unescapeC decodes the inside of $'...', whose escapes are nearly Go's.
func unescapeC(s string) string {
	var b strings.Builder
	for s != "" {
		r, _, rest, err := strconv.UnquoteChar(s, '\'')
		if err != nil {
			r, rest = rune(s[0]), s[1:]
		}
		b.WriteRune(r)
		s = rest
	}
	return b.String()
}

func isAssignment(word string) bool {
	name, _, ok := strings.Cut(word, "=")
	return ok && syntax.ValidName(name)
}
