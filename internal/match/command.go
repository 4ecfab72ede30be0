package match

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"meshd/steer"

	"mvdan.cc/sh/v3/syntax"
)

// A command is a simple command that a call runs.
type command struct {
	// folder is its program's, and name that program as the table has it.
	folder, name string
	// program is its name as typed. startsIn is its folder's path, or if it has none the shell's folder.
	program, startsIn string
	// elsewhere is set if it runs on another machine or in a container.
	elsewhere bool
	// text is its words, one space apart, with its messages left out. short also lacks the options before the first operand.
	text, short string
	args        []argument
	anyOrder    bool
	// dir is where it acts, unless it names repositories. urls are those that it also acts on.
	dir         string
	repos, urls []string
	writes      []write
}

// take fills in what follows the program, but for so many words at the start that were not typed.
func (c *command) take(in invocation, untyped int, dir string) {
	c.args, c.anyOrder, c.dir, c.repos = in.args, in.anyOrder, dir, in.repos
	words, first := []string{c.text}, 0
	for _, a := range in.args[untyped:] {
		if first == 0 && (a.isOperand() || a.text == "--") {
			first = len(words)
		}
		if a.prose {
			// The option of --message=TEXT stays.
			words = append(words, strings.Join(a.flags[:min(1, len(a.flags))], "")+"\x00")
			continue
		}
		words = append(words, a.text)
		if (c.name == "git" || in.repo != "") && a.isOperand() {
			c.urls = append(c.urls, reposIn(a.text)...)
		}
	}
	if first > 1 {
		c.short = c.text + " " + strings.Join(words[first:], " ")
	}
	c.text = strings.Join(words, " ")
}

// reposIn returns the repositories that a URL or a path of a forge's API may be of.
func reposIn(word string) []string {
	rest, isAPI := strings.CutPrefix(strings.TrimPrefix(word, "/"), "repos/")
	if !isAPI && !strings.Contains(word, "://") && !strings.HasPrefix(word, "git@") {
		return nil
	}
	name, _ := steer.CleanRepo(rest)
	segments := strings.Split(name, "/")
	return []string{name, strings.Join(segments[:min(2, len(segments))], "/")}
}

// A commandPattern matches a command in either of two ways: as text in which a
// star is any text, or by its program, its operands in order, and its flags anywhere.
type commandPattern struct {
	// parts is the text between the stars.
	parts []string
	// withFolder is set for a pattern such as ./scripts/*, which would match
	// everything if its folder were left off.
	withFolder bool
	// forms has the words of each way to read it, from the program on.
	forms [][]string
	// lower is the pattern with its program in lower case, or nil if it is so already.
	lower *commandPattern
}

func parseCommandPattern(given string) (commandPattern, error) {
	given = strings.TrimSpace(given)
	if inner, ok := strings.CutPrefix(given, "Bash("); ok && strings.HasSuffix(inner, ")") { // Claude Code's form
		given = strings.TrimSuffix(inner, ")")
	}
	words, err := patternWords(given)
	switch {
	case err != nil:
		return commandPattern{}, fmt.Errorf("%w\nhint: a pattern is the words of one command, such as 'git push'; give a --command for each, and quote any | & ; < > ( ) that is meant", err)
	case len(words) == 0 || words[0] == "":
		return commandPattern{}, errors.New("it names no program")
	case isAssignment(words[0]):
		return commandPattern{}, errors.New("it starts with a variable\nhint: start it with the program's name")
	}
	if folder, program := path.Split(words[0]); program != "" && program[0] != '*' && !strings.Contains(folder, "*") {
		words[0] = program
	}
	p := commandPatternOf(words)
	words[0] = strings.ToLower(words[0])
	if slices.ContainsFunc(p.forms, func(form []string) bool { return form[0] != strings.ToLower(form[0]) }) {
		p.lower = new(commandPatternOf(words))
		for _, form := range p.lower.forms {
			form[0] = strings.ToLower(form[0]) // It may be a script that the pattern's program runs.
		}
	}
	return p, nil
}

func commandPatternOf(words []string) commandPattern {
	return commandPattern{parts: strings.Split(strings.Join(words, " "), "*"), withFolder: strings.Contains(words[0], "/"), forms: formsOf(words)}
}

func patternWords(given string) (words []string, err error) {
	if !strings.ContainsFunc(given, special) {
		return strings.Fields(given), nil
	}
	for word, err := range syntax.NewParser().WordsSeq(strings.NewReader(given)) {
		if err != nil {
			return nil, err
		}
		words = append(words, unquote(given, word))
	}
	return words, nil
}

// special reports whether a character may mean more, or less, than itself to a shell.
func special(r rune) bool {
	plain := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
	return !plain && !strings.ContainsRune(" */.-=:_", r)
}

func formsOf(words []string) [][]string {
	for len(words) > 1 && words[len(words)-1] == "*" {
		words = words[:len(words)-1]
	}
	words = slices.Clone(words)
	if words[0] = plainName(words[0]); words[0] == "docker-compose" {
		words = append([]string{"docker", "compose"}, words[1:]...)
	}
	forms := [][]string{words}
	// In Claude Code's "git push:*" the colon is no part of the word, and in "npm run db:*" it is.
	if last, ok := strings.CutSuffix(words[len(words)-1], ":*"); ok && last != "" {
		forms = append(forms, append(slices.Clone(words[:len(words)-1]), last))
	}
	// A script is the same whoever starts it.
	for _, form := range forms {
		if p, _ := programs(form[0]); len(form) > 1 && (p.runs == aScript || p.runs == asShell) && !strings.ContainsAny(path.Base(form[1])[:1], "-*") {
			forms = append(forms, append([]string{path.Base(form[1])}, form[2:]...))
		}
	}
	return forms
}

func (p commandPattern) matchesCommand(c *command) bool {
	return starred(p.parts, c.text) || c.short != "" && starred(p.parts, c.short) || p.withFolder && starred(p.parts, c.folder+c.text) ||
		slices.ContainsFunc(p.forms, func(form []string) bool { return c.name != "" && like(form[0], c.name) && c.follows(form[1:]) })
}

// starred takes the leftmost place for each part. With no wildcard but *, that never needs taking back.
func starred(parts []string, text string) bool {
	text, ok := strings.CutPrefix(text, parts[0])
	last := len(parts) - 1
	if !ok || last == 0 {
		return ok && text == ""
	}
	for _, part := range parts[1:last] {
		if _, text, ok = strings.Cut(text, part); !ok {
			return false
		}
	}
	return strings.HasSuffix(text, parts[last])
}

func like(pattern, word string) bool {
	pattern, word = strings.TrimPrefix(pattern, "./"), strings.TrimPrefix(word, "./")
	if star := strings.IndexByte(pattern, '*'); star < 0 || !strings.HasPrefix(word, pattern[:star]) {
		return pattern == word
	}
	return starred(strings.Split(pattern, "*"), word)
}

// is reports whether a word is like a pattern's. Only a message in the pattern matches a message.
func (a argument) is(pattern string) bool {
	return (!a.prose || !strings.Contains(pattern, "*") || strings.Contains(pattern, " ")) && like(pattern, a.text)
}

// follows reports whether the command has a pattern's flags, and begins with its operands.
func (c *command) follows(words []string) bool {
	var operands []string
	for i := 0; i < len(words); i++ {
		word := words[i]
		if len(word) < 2 || word[0] != '-' || word == "--" {
			operands = append(operands, word)
			continue
		}
		// The word after a flag is its value if the command has it as that, and else an operand.
		if i+1 < len(words) && !strings.HasPrefix(words[i+1], "-") && c.hasValue(word, words[i+1]) {
			i++
		} else if !c.hasFlag(word) {
			return false
		}
	}
	return c.hasOperands(operands)
}

func (c *command) hasValue(flag, value string) bool {
	return slices.ContainsFunc(c.args, func(a argument) bool {
		given := argument{text: a.value, prose: strings.Contains(a.value, " ")}
		return slices.Contains(a.flags, flag) && (given.is(value) || like(flag+value, a.text))
	})
}

func (c *command) hasFlag(pattern string) bool {
	if flag, value, joined := strings.Cut(pattern, "="); joined {
		return c.hasValue(flag, value)
	}
	gives := func(pattern string) bool {
		return slices.ContainsFunc(c.args, func(a argument) bool {
			return slices.ContainsFunc(a.flags, func(flag string) bool { return like(pattern, flag) })
		})
	}
	// A few letters are a bundle, and more are a word, as in find -delete.
	const mostLetters = 4
	letters := strings.TrimSuffix(pattern[1:], "*")
	if gives(pattern) || letters == "" || len(letters) > mostLetters || letters[0] == '-' {
		return gives(pattern)
	}
	return !strings.ContainsFunc(letters, func(r rune) bool { return !gives("-" + string(r)) })
}

func (c *command) hasOperands(patterns []string) bool {
	if c.anyOrder {
		return !slices.ContainsFunc(patterns, func(pattern string) bool {
			return !slices.ContainsFunc(c.args, func(a argument) bool { return a.isOperand() && a.is(pattern) })
		})
	}
	// reached[n] is set if the words so far can be the first n operands.
	reached := make([]bool, len(patterns)+1)
	reached[0] = true
	for _, a := range c.args {
		if reached[len(patterns)] {
			break
		}
		if !a.isOperand() {
			continue
		}
		passed := a.doubtful || isAssignment(a.text) || strings.HasPrefix(a.text, "+")
		for n := len(patterns) - 1; n >= 0; n-- {
			reached[n+1] = reached[n+1] || reached[n] && a.is(patterns[n])
			reached[n] = reached[n] && passed
		}
	}
	return reached[len(patterns)]
}
