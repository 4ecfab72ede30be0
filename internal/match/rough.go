package match

import (
	"strings"

	"meshd/internal/match/programs"
)

// A cutter reads shell text that is too long to parse, or is not bash's, in one
// pass that cannot fail. It knows quotes, separators, redirections and
// here-documents. A quote that is never closed is a plain character, so it hides nothing.
type cutter struct {
	*walker
	at   scope
	rest string
	// unclosed has the openings that have no end in the rest of the text.
	unclosed map[string]bool

	word   strings.Builder
	inWord bool
	words  []string
	// redirect is the operator that the next word belongs to.
	redirect string
	// waiting has the line's commands, and ends the marks of its here-documents.
	waiting [][]string
	ends    []string
}

func (w *walker) roughly(text string, at scope) {
	if at.depth > maxDepth {
		return
	}
	c := cutter{walker: w, at: at, rest: text + "\n", unclosed: map[string]bool{}}
	for c.rest != "" {
		c.step()
	}
	c.endLine()
}

func (c *cutter) step() {
	char := c.rest[0]
	c.rest = c.rest[1:]
	switch char {
	case ' ', '\t', '\r':
		c.endWord()
	case '\n':
		c.endLine()
	case ';', '&', '|', '(', ')', '`':
		c.endCommand()
	case '>', '<':
		c.endWord()
		more := strings.TrimLeft(c.rest, "<>|&-")
		c.redirect, c.rest = string(char)+c.rest[:len(c.rest)-len(more)], more
	case '\'', '"':
		c.quoted(char)
	case '\\':
		if c.rest != "" && c.rest[0] != '\n' {
			c.add(c.rest[:1])
		}
		c.rest = c.rest[min(1, len(c.rest)):]
	case '#':
		if end := strings.IndexByte(c.rest, '\n'); !c.inWord && end >= 0 {
			c.rest = c.rest[end:]
			break
		}
		fallthrough
	default:
		c.word.WriteByte(char)
		c.inWord = true
	}
}

func (c *cutter) add(text string) {
	c.word.WriteString(text)
	c.inWord = true
}

func (c *cutter) quoted(quote byte) {
	for end := 0; end < len(c.rest) && !c.unclosed[string(quote)]; end++ {
		if c.rest[end] == '\\' && quote == '"' {
			end++
		} else if c.rest[end] == quote {
			inside := c.rest[:end]
			c.rest = c.rest[end+1:]
			if c.add(inside); quote == '"' {
				c.substitutions(inside)
			}
			return
		}
	}
	c.unclosed[string(quote)] = true
}

// substitutions reads the commands inside a text in which the shell runs them.
func (c *cutter) substitutions(text string) {
	if start := min(uint(strings.Index(text, "$(")), uint(strings.IndexByte(text, '`'))); start < uint(len(text)) {
		inner := c.at
		inner.depth += maxDepth / 2 // It is read again at each depth.
		c.roughly(text[start:], inner)
	}
}

func (c *cutter) endWord() {
	if !c.inWord {
		return
	}
	word, redirect := c.word.String(), c.redirect
	c.word.Reset()
	c.inWord, c.redirect = false, ""
	switch {
	case redirect == "<<" || redirect == "<<-":
		c.ends = append(c.ends, word)
	case strings.Contains(redirect, ">") && !strings.HasSuffix(redirect, "&"):
		c.waiting = append(c.waiting, []string{">", word})
	case redirect != "":
	case len(c.words) > 0 || !isAssignment(word) && !programs.Has("if then elif else while until do ! { }", word):
		c.words = append(c.words, word)
	}
}

func (c *cutter) endCommand() {
	if c.endWord(); len(c.words) > 0 {
		c.waiting, c.words = append(c.waiting, c.words), nil
	}
}

func (c *cutter) endLine() {
	c.endCommand()
	var stdin string
	for _, end := range c.ends {
		stdin = c.document(end)
	}
	for i, words := range c.waiting {
		if i == maxDepth {
			stdin = "" // It could otherwise be read once for each command of a long line.
		}
		if words[0] == ">" && len(words) == 2 {
			c.redirectTo(words[1], c.at)
		} else {
			c.at.input = stream{text: stdin}
			c.command(words, &c.at)
		}
	}
	c.waiting, c.ends, c.redirect = nil, nil, ""
}

// document takes the lines up to a here-document's end mark, if there is one.
func (c *cutter) document(end string) string {
	size := 0
	for line := range strings.Lines(c.rest) {
		if c.unclosed["<<"] {
			break
		}
		if strings.TrimSpace(line) == end {
			body := c.rest[:size]
			c.rest = c.rest[size+len(line):]
			return body
		}
		size += len(line)
	}
	c.unclosed["<<"] = true
	return ""
}
