package match

import (
	"slices"
	"strings"

	"meshd/internal/match/programs"
)

// A handover is what a command goes on to run.
type handover struct {
	commands [][]string
	// texts are shell text. If there is neither and fromInput is set, its input is.
	texts     []string
	fromInput bool
}

func running(commands ...[]string) handover { return handover{commands: commands} }

func (in *invocation) inner() handover {
	rest := in.words[in.handedAt:]
	if a := in.given(in.Inline); a != nil && a.valued {
		if in.Runs != programs.Command {
			rest = nil
		}
		return handover{texts: []string{strings.Join(append([]string{a.value}, rest...), " ")}}
	}
	if script := in.value(in.NamesScript); script != "" {
		return running(append([]string{programs.PackageScript, script}, rest...))
	}
	if in.has(in.Except) || programs.Has(in.Except, nth(in.texts(operand), 0)) {
		return handover{}
	}
	switch in.Runs {
	case programs.Line:
		if in.Several {
			return handover{texts: in.texts(operand)}
		}
		if len(rest) > 0 {
			return handover{texts: []string{strings.Join(rest, " ")}}
		}
		return handover{fromInput: true}
	case programs.Shell:
		switch {
		case in.has("-n"): // It only checks the syntax.
			return handover{}
		case in.has("-c"):
			return handover{texts: []string{nth(rest, 0)}}
		case in.has("-s") || len(rest) == 0 || rest[0] == "-":
			return handover{fromInput: true}
		}
	case programs.Find:
		return running(findActions(in.words)...)
	case programs.Other:
		if in.When != "" && !in.has(in.When) {
			return handover{}
		}
		rest = in.wordsWithout(in.rest, func(a *argument) bool { return a.gives(in.When) || a.gives(in.Valued) })
		return running(append(in.as(), rest...))
	case programs.Script, programs.ScriptOrBinary:
		return in.packageScripts()
	}
	for len(rest) > 0 && isAssignment(rest[0]) {
		rest = rest[1:]
	}
	if len(rest) == 0 {
		return handover{}
	}
	return running(append(in.as(), rest...))
}

// wraps reports whether the words that a command hands over are a whole command as they stand.
func (in *invocation) wraps() bool {
	return in.As == "" && in.Writes == 0 && in.Runs != programs.Script && in.Runs != programs.ScriptOrBinary
}

// as returns the words that the program puts before those that it hands over.
func (in *invocation) as() []string {
	if in.As == "" {
		return nil
	}
	return strings.Fields(strings.Replace(strings.Replace(in.As, "$0", in.name, 1), "$1", nth(in.texts(subcommand), 0), 1))
}

// wordsWithout returns the words from a place on, without some options and their values.
func (in *invocation) wordsWithout(from int, omit func(*argument) bool) (words []string) {
	omitted := make([]bool, len(in.words)+2)
	for a := range in.each(option) {
		if omit(a) {
			omitted[a.at] = true
			omitted[a.at+1] = a.valued && !strings.HasSuffix(a.word, a.value)
		}
	}
	for i := from; i < len(in.words); i++ {
		if !omitted[i] {
			words = append(words, in.words[i])
		}
	}
	return words
}

func (in *invocation) packageScripts() (h handover) {
	if in.Several {
		for a := range in.each(operand) {
			h.commands = append(h.commands, []string{programs.PackageScript, a.text})
		}
		return h
	}
	rest := in.wordsWithout(in.handedAt, func(*argument) bool { return true })
	if dashes := slices.Index(rest, "--"); dashes > 0 {
		rest = slices.Delete(rest, dashes, dashes+1)
	}
	if len(rest) > 0 {
		h.commands = append(h.commands, append([]string{programs.PackageScript}, rest...))
	}
	// In a pattern, "yarn test" is not the program test.
	if in.Runs == programs.ScriptOrBinary && len(rest) > 0 && (!in.ofPattern || len(rest) > 1 || isKnown(rest[0])) {
		h.commands = append(h.commands, rest)
	}
	return h
}

// findActions returns the commands in find's -exec actions and the like.
func findActions(args []string) (commands [][]string) {
	start := -1
	for i, arg := range args {
		switch {
		case start < 0 && programs.Has("-exec -execdir -ok -okdir", arg):
			start = i + 1
		case start >= 0 && (arg == ";" || arg == "+"):
			commands = append(commands, args[start:i])
			start = -1
		}
	}
	if start >= 0 && start < len(args) {
		commands = append(commands, args[start:])
	}
	return commands
}
