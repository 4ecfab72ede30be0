package match

import (
	"slices"
	"strings"

	"meshd/internal/match/programs"
)

// code is what a command gives a database or an API to carry out.
type code struct {
	language programs.Language
	sources  []stream
	// from is where the command runs, and so where the files are that its code reads.
	from *scope
	// plain is their text as patterns are compared with it, once it has been needed.
	plain *string
}

func (w *walker) codeIn(in *invocation, at scope) code {
	c := code{language: in.Code}
	if c.language == 0 {
		return c
	}
	c.from = new(at)
	texts, files := []string{in.Says}, in.values(in.QueryFile)
	for _, a := range in.args {
		_, file, namesFile := strings.Cut(a.value, "=@")
		switch {
		case a.kind == operand:
			texts = append(texts, a.text)
		case namesFile && a.gives(in.Query):
			files = append(files, file)
		case a.gives(in.Query) || a.prose && !in.isMessage(&a):
			texts = append(texts, a.value)
		}
	}
	for _, text := range texts {
		c.sources = append(c.sources, stream{text: text})
	}
	c.sources = append(c.sources, at.input, w.streamOf(files, at))
	return c
}

// codeOf returns a command's code in lower case, with one space between its words.
func (w *walker) codeOf(c *command) string {
	if c.plain == nil {
		var words []string
		for i := 0; i < len(c.sources); i++ {
			text := w.textOf(c.sources[i])
			if files := filesReadBy(text); files != nil && len(c.sources) < maxFiles {
				c.sources = append(c.sources, w.streamOf(files, *c.from))
			}
			switch text = strings.ToLower(text); {
			case c.language == programs.SQL:
				words = append(words, sqlWords(text)...)
			case c.language != programs.GraphQL || strings.Contains(text, "mutation"): // A query only reads.
				words = append(words, strings.Fields(text)...)
			}
		}
		c.plain = new(strings.Join(words, " "))
	}
	return *c.plain
}

// filesReadBy returns the files that code takes in: by a client's own command, or by $(cat FILE).
func filesReadBy(text string) (files []string) {
	for line := range strings.Lines(text) {
		for statement := range strings.SplitSeq(line, ";") {
			word, file, _ := strings.Cut(strings.TrimSpace(statement), " ")
			if programs.Has(programs.Includes, strings.ToLower(word)) {
				files = append(files, strings.Trim(file, `'" `))
			}
		}
		for _, start := range [...]string{"$(cat ", "$(<", "`cat "} {
			if _, rest, found := strings.Cut(line, start); found {
				names := rest[:max(0, strings.IndexAny(rest, ")`|"))]
				files = append(files, strings.FieldsFunc(names, func(r rune) bool { return strings.ContainsRune(`'" `, r) })...)
			}
		}
	}
	return files[:min(len(files), maxFiles)]
}

// sqlWords returns the words of SQL in lower case, without its comments, its strings, and words that change nothing.
func sqlWords(text string) []string {
	executes := strings.Contains(text, "exec") || strings.Contains(text, "prepare ") // Then a string may be code.
	var plain strings.Builder
	for text != "" {
		i := strings.IndexAny(text, "-/'")
		if i < 0 {
			break
		}
		plain.WriteString(text[:i])
		switch text = text[i:]; {
		case strings.HasPrefix(text, "--"):
			_, text, _ = strings.Cut(text, "\n")
		case strings.HasPrefix(text, "/*") && !strings.HasPrefix(text, "/*!") && strings.Contains(text, "*/"):
			_, text, _ = strings.Cut(text, "*/")
		case text[0] == '\'' && !executes && strings.Contains(text[1:], "'"):
			_, text, _ = strings.Cut(text[1:], "'")
		default:
			plain.WriteByte(text[0])
			text = text[1:]
			continue
		}
		plain.WriteByte(' ')
	}
	unquoted := strings.Map(func(r rune) rune {
		switch r {
		case '"', '`', '[', ']':
			return -1
		case ';', ',', '(', ')', '\'':
			return ' '
		}
		return r
	}, strings.ReplaceAll(plain.String()+text, "truncate(", "(")) // That one rounds a number.
	var words []string
	for word := range strings.FieldsSeq(unquoted) {
		last := nth(words, max(0, len(words)-1))
		if last == "if" && word == "exists" {
			words = words[:len(words)-1]
		} else if last == "drop" && word == "tables" {
			words = append(words, "table")
		} else if last != "truncate" || word != "table" {
			words = append(words, strings.TrimPrefix(word, "public."))
		}
	}
	return words
}

// beginsStatement reports whether a word in lower case may begin one. If no client is named, it takes
// capitals or a second word to tell a statement from a program such as truncate.
func beginsStatement(word string) bool {
	switch word {
	case "drop", "truncate", "delete", "update", "insert", "alter", "create", "grant", "revoke", "replace", "vacuum", "reindex", "flushall", "flushdb":
		return true
	}
	return false
}

const statementObjects = "table database schema index view column constraint from into user role type extension function trigger sequence keyspace all owned"

// statementPattern returns the shapes of a pattern that names a statement, with or without a client before it, or nil.
func statementPattern(given string) (p commandPattern) {
	isBorder := func(r rune) bool {
		return r == ' ' || r == '*' || r == '\'' || r == '"' || r == '\t' || r == '=' || r == ';'
	}
	at := 0
	for word := range strings.FieldsFuncSeq(given, isBorder) {
		at += strings.Index(given[at:], word)
		if !beginsStatement(strings.ToLower(word)) {
			at += len(word)
			continue
		}
		client := strings.Fields(strings.TrimRightFunc(given[:at], isBorder))
		rest := strings.FieldsFunc(strings.ToLower(given[at:]), isBorder)
		if len(client) > 0 {
			p = clientShapes(client)
		} else if word == strings.ToUpper(word) || strings.HasPrefix(rest[0], "flush") || programs.Has(statementObjects, nth(rest, 1)) {
			p = commandPattern{{form: form{name: "*"}}}
		}
		for i := range p {
			p[i].statement = "* " + strings.Join(sqlWords(strings.ToLower(strings.TrimRight(given[at:], `'" `))), " ")
			p[i].statement = strings.Replace(p[i].statement, "truncate table*", "truncate", 1)
			p[i].statement = strings.TrimSuffix(p[i].statement, " *") + " *"
		}
		// With a star before it, it also matches the words of any other command, as other patterns do.
		if p != nil && len(client) == 0 && given[0] == '*' {
			p = append(p, shape{text: given})
		}
		return p
	}
	return nil
}

// clientShapes returns those of the words before a statement, if they name a program that takes code.
func clientShapes(words []string) (p commandPattern) {
	if last := len(words) - 1; last > 0 && words[last][0] == '-' { // It is the option whose value the statement is.
		words = words[:last]
	}
	p.add(words, shape{}, 0)
	p = slices.DeleteFunc(p, func(s shape) bool {
		in := invocation{ofPattern: true}
		in.read(s.name, s.texts(subcommand))
		return s.text != "" || in.Code == 0 || in.Code == programs.GraphQL
	})
	if len(p) == 0 {
		return nil
	}
	return p
}
