package match

import (
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// maxExpansion is the longest expansion that is kept as written. Expansions
// nest, and copying each one whole would take quadratic time.
const maxExpansion = 128

// maxBraced is the most words that are made of one with braces.
const maxBraced = 64

// unknown stands for a value that cannot be told.
const unknown = "$_"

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
		case *syntax.CmdSubst:
			b.WriteString(substituted(src, part))
		default:
			b.WriteString(asWritten(src, part))
		}
	}
	return b.String()
}

// substituted returns the here-document of $(cat <<END ...), and any other substitution as it is written.
func substituted(src string, subst *syntax.CmdSubst) string {
	if len(subst.Stmts) == 1 && len(subst.Stmts[0].Redirs) == 1 && subst.Stmts[0].Redirs[0].Hdoc != nil {
		stmt := subst.Stmts[0]
		if call, ok := stmt.Cmd.(*syntax.CallExpr); ok && len(call.Args) == 1 && call.Args[0].Lit() == "cat" {
			start, end := int(stmt.Redirs[0].Hdoc.Pos().Offset()), int(stmt.Redirs[0].Hdoc.End().Offset())
			if start <= end && end <= len(src) {
				return strings.TrimSuffix(src[start:end], unquote(src, stmt.Redirs[0].Word))
			}
		}
	}
	return asWritten(src, subst)
}

func asWritten(src string, part syntax.WordPart) string {
	start, end := int(part.Pos().Offset()), int(part.End().Offset())
	if start <= end && end <= min(len(src), start+maxExpansion) {
		return src[start:end]
	}
	return unknown
}

// unbraced returns the words that a list in braces, as in a/{b,c}, spells out.
func unbraced(src string, word *syntax.Word) []string {
	text := unquote(src, word)
	// Only braces outside quotes count.
	if !strings.Contains(text, ",") || len(text) > maxPath || !slices.ContainsFunc(word.Parts, func(part syntax.WordPart) bool {
		lit, ok := part.(*syntax.Lit)
		return ok && strings.Contains(lit.Value, "{") && !strings.Contains(lit.Value, `\{`)
	}) {
		return []string{text}
	}
	var words []string
	spellBraces(text, &words)
	return words
}

// spellBraces adds the words of a text in the shell's order, as far as there is room.
func spellBraces(text string, words *[]string) {
	for open := 0; open < len(text); open++ {
		if text[open] != '{' || open > 0 && text[open-1] == '$' {
			continue
		}
		borders, depth := []int{open}, 0
		for i := open; i < len(text); i++ {
			switch text[i] {
			case '{':
				depth++
			case '}':
				depth--
			}
			if depth == 0 || depth == 1 && text[i] == ',' {
				borders = append(borders, i)
			}
			if depth == 0 {
				break
			}
		}
		if depth > 0 {
			break
		}
		if len(borders) > 2 {
			rest := text[borders[len(borders)-1]+1:]
			for i := 1; i < len(borders) && len(*words) < maxBraced; i++ {
				spellBraces(text[:open]+text[borders[i-1]+1:borders[i]]+rest, words)
			}
			return
		}
	}
	*words = append(*words, text)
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
