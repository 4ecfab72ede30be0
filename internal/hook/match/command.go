package match

import (
	"errors"
	"fmt"
	"path"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A commandPattern is a pattern in the form that commands are brought into:
// words without their quotes, one space apart.
type commandPattern struct {
	parts []string // the text between the stars
	// withFolder is set for a pattern such as ./scripts/*, which would match
	// everything if its folder were left off.
	withFolder bool
}

func parseCommandPattern(given string) (commandPattern, error) {
	var words []string
	for word, err := range syntax.NewParser().WordsSeq(strings.NewReader(given)) {
		if err != nil {
			return commandPattern{}, fmt.Errorf("%w\nhint: a pattern is the words of one command, such as 'git push*'; quote any | & ; < > ( ) in it", err)
		}
		words = append(words, unquote(given, word))
	}
	if len(words) == 0 || words[0] == "" {
		return commandPattern{}, errors.New("it names no program")
	}
	if isAssignment(words[0]) {
		return commandPattern{}, errors.New("it starts with a variable\nhint: start it with the program's name")
	}
	if folder, program := path.Split(words[0]); program != "" && program[0] != '*' && !strings.Contains(folder, "*") {
		words[0] = program
	}
	return commandPattern{
		parts:      strings.Split(strings.Join(words, " "), "*"),
		withFolder: strings.Contains(words[0], "/"),
	}, nil
}

// matches takes the leftmost place for each part. With no wildcard but *,
// that never needs taking back.
func (p commandPattern) matches(text string) bool {
	text, ok := strings.CutPrefix(text, p.parts[0])
	last := len(p.parts) - 1
	if !ok || last == 0 {
		return ok && text == ""
	}
	for _, part := range p.parts[1:last] {
		if _, text, ok = strings.Cut(text, part); !ok {
			return false
		}
	}
	return strings.HasSuffix(text, p.parts[last])
}

func (p commandPattern) matchesCommand(c command) bool {
	return p.matches(c.text) || p.withFolder && p.matches(c.folder+c.text)
}

// A command is a simple command's words, and apart from them the folder of its program.
type command struct{ folder, text string }

func commandsIn(script string) (commands []command) {
	eachCommand(script, func(folder, text string) { commands = append(commands, command{folder, text}) })
	return commands
}
