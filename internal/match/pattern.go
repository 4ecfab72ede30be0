package match

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"meshd/internal/match/programs"
	"meshd/internal/repo"

	"mvdan.cc/sh/v3/syntax"
)

// A commandPattern has the shapes of which a command needs one.
type commandPattern []shape

// A shape is one reading of a pattern.
type shape struct {
	// form is matched by its program, its operands in order and its options anywhere, unless there is a text.
	form
	// text is matched against the whole command, with a star for anything.
	text string
	// statement is what the command's SQL must hold, if anything.
	statement string
	// within is a command that must have started this one, such as sudo.
	within *shape
	// starred is set if a star may stand for a part of the program or of a subcommand.
	starred bool
	// capitalised is the pattern's program as it was typed, if this shape has it in small letters and the table lacks it.
	capitalised string
}

func parseCommandPattern(given string) (commandPattern, error) {
	given = strings.TrimSpace(given)
	if inner, ok := strings.CutPrefix(given, "Bash("); ok && strings.HasSuffix(inner, ")") { // Claude Code's form
		given = strings.TrimSuffix(inner, ")")
	}
	if p := statementPattern(given); p != nil {
		return p, nil
	}
	words, err := patternWords(given)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%w\nhint: a pattern is the words of one command, such as 'git push'; give a --command for each, and quote any | & ; < > ( ) that is meant", err)
	case len(words) == 0 || words[0] == "":
		return nil, errors.New("it names no program")
	case isAssignment(words[0]):
		return nil, errors.New("it starts with a variable\nhint: start it with the program's name")
	}
	var p commandPattern
	p.add(words, shape{}, 0)
	// In Claude Code's "git push:*" the colon is no part of the word, and in "npm run db:*" it is.
	if last, ok := strings.CutSuffix(words[len(words)-1], ":*"); ok && last != "" {
		p.add(append(slices.Clone(words[:len(words)-1]), last), shape{}, 0)
	}
	if split := splitAtOptions(words); split != nil {
		p.add(split, shape{}, 0)
	}
	return p, nil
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
	return !plain && !strings.ContainsRune(" */.-=:_@+", r)
}

// splitAtOptions gives an option that a star joins to other text a word of its own: push*--force* is
// push* and --force*. It returns nil if there is none.
func splitAtOptions(words []string) (split []string) {
	starsOption := func(word string) bool {
		return strings.Contains(word, "*-") || word != "" && word[0] == '-' && strings.Contains(strings.TrimRight(word, "*"), "*")
	}
	if !slices.ContainsFunc(words, starsOption) {
		return nil
	}
	for _, word := range words {
		for word != "" && starsOption(word) {
			end := strings.Index(word, "*-") + 1
			next := word[end:]
			if word[0] == '-' && !strings.Contains(word, "=") {
				end = strings.IndexByte(word, '*') + 1
				next = word[end-1:]
			} else if end == 0 {
				break
			}
			split, word = append(split, word[:end]), next
		}
		split = append(split, word)
	}
	return split
}

// add reads a pattern's words. outer has what they inherit from the command that runs them.
func (p *commandPattern) add(words []string, outer shape, depth int) {
	if len(words) == 0 || depth > maxDepth || len(*p) > maxAlternatives {
		return
	}
	folder, program := splitProgram(words[0])
	// A pattern such as ./scripts/* would match everything if its folder were left off.
	if folder != "" && (program == "" || program[0] == '*' || strings.Contains(folder, "*")) {
		program = words[0]
	}
	words = words[1:]
	defer p.addLowered(program, words, outer, depth)
	if hasInnerStar(program, words) {
		whole := outer
		whole.text = strings.Join(append([]string{plainName(program)}, words...), " ")
		whole.harmless = strings.Contains(whole.text, "--help") || strings.Contains(whole.text, "--dry-run")
		defer func() { *p = append(*p, whole) }()
	}
	for len(words) > 0 && words[len(words)-1] == "*" {
		words = words[:len(words)-1]
	}
	in := invocation{ofPattern: true}
	in.read(program, words)
	s := outer
	s.form, s.starred = in.form, strings.Contains(program, "*") || slices.ContainsFunc(words, func(word string) bool { return strings.Contains(word, "*") })
	if in.Git == programs.Pushes {
		p.addPush(&in, s)
	} else if !p.addInner(&in, s, outer, depth) {
		*p = append(*p, s)
	}
}

// hasInnerStar reports whether a star may have to stand for more than the end of the last word.
func hasInnerStar(program string, words []string) bool {
	if len(words) == 0 {
		return strings.Contains(strings.TrimSuffix(program, "*"), "*") || strings.Contains(program, "/")
	}
	last := len(words) - 1
	return strings.ContainsAny(program, "*/") || strings.Contains(strings.TrimSuffix(words[last], "*"), "*") ||
		slices.ContainsFunc(words[:last], func(word string) bool { return strings.Contains(word, "*") })
}

func (p *commandPattern) addPush(in *invocation, s shape) {
	operands := in.texts(operand)
	refspecs := after(operands, 1)
	for i, refspec := range refspecs {
		if len(refspec) > len(":*") {
			refspecs[i] = strings.TrimSuffix(refspec, ":*")
		}
	}
	if len(refspecs) > 0 {
		s.pushes = in.pushReadings(argument{text: operands[0]}, new(repo.Clone), refspecs)
	}
	if *p = append(*p, s); len(operands) == 1 { // In "git push main" the word may be a branch.
		s.pushes = in.pushReadings(argument{text: "*"}, new(repo.Clone), operands)
		*p = append(*p, s)
	}
}

// addInner adds the commands that a pattern's runner starts, and reports whether they say all that the pattern does.
func (p *commandPattern) addInner(in *invocation, s, outer shape, depth int) (enough bool) {
	if in.Runs == 0 && in.From == "" && in.Inline == "" {
		return false
	}
	if in.Runs == programs.Other && (!in.Launcher || in.operands == 0 && in.When == "" && !strings.Contains(in.As, "$1")) {
		return false
	}
	h := in.inner()
	for _, text := range h.texts {
		if words, err := patternWords(text); err == nil {
			h.commands = append(h.commands, words)
		}
	}
	if in.Runs != programs.Other {
		s.args = slices.DeleteFunc(slices.Clone(s.args), func(a argument) bool {
			return a.kind == operand && a.at >= in.handedAt || a.gives(in.Inline) || in.Runs == programs.Find
		})
		narrows := slices.ContainsFunc(s.args, func(a argument) bool {
			return a.kind == option && (a.valued || a.at > in.handedAt || a.gives(in.top.Everywhere))
		})
		if !in.Launcher || narrows {
			outer.within = &s
		}
	}
	for _, words := range h.commands {
		name := nth(words, 0)
		if name == programs.PackageScript {
			name = nth(words, 1)
		}
		if name == "" || name[0] == '*' && outer.within != &s {
			return false // "npx *deploy*" is about npx.
		}
		p.add(words, outer, depth+1)
		enough = !s.starred || in.Runs != programs.Other
	}
	return enough
}
