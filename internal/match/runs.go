package match

import (
	"cmp"
	"slices"
	"strings"
)

// inner returns what a command goes on to run: commands, or shell text.
func (in *invocation) inner(words []string, stdin string) (commands [][]string, script string) {
	own := in.args[in.rest:]
	if i := in.given(in.inline); i >= 0 {
		return nil, strings.Join(append([]string{own[i].value}, wordsAfterValue(own[i+1:], in.runs)...), " ")
	}
	if i := slices.IndexFunc(own, func(a argument) bool { return has(in.from, a.text) }); i >= 0 {
		return [][]string{words[in.rest+i+1:]}, ""
	}
	var rest []string
	if places := in.operandPlaces(); len(places) > in.operands {
		rest = words[places[in.operands]:]
	}
	if in.given(in.except) >= 0 || len(rest) > 0 && has(in.except, rest[0]) {
		return nil, ""
	}
	switch in.runs {
	case aCommand:
		for len(rest) > 0 && isAssignment(rest[0]) {
			rest = rest[1:]
		}
		return [][]string{rest}, ""
	case aLine:
		return nil, cmp.Or(strings.Join(rest, " "), stdin)
	case aScript:
		return [][]string{rest}, ""
	case asShell:
		switch {
		case in.given("-n") >= 0: // It only checks the syntax.
		case in.given("-c") >= 0 && len(rest) > 0:
			return nil, rest[0]
		case in.given("-s") >= 0 || len(rest) == 0 || rest[0] == "-":
			return nil, stdin
		default:
			return [][]string{rest}, ""
		}
	case asFind:
		return findActions(words), ""
	}
	return nil, ""
}

// wordsAfterValue returns those that follow an option's value, if the program adds them to it, as env -S does.
func wordsAfterValue(args []argument, how runs) (words []string) {
	for i, a := range args {
		if how == aCommand && (i > 0 || !a.taken) {
			words = append(words, a.text)
		}
	}
	return words
}

// findActions returns the commands in find's -exec actions and the like.
func findActions(args []string) (commands [][]string) {
	start := -1
	for i, arg := range args {
		switch {
		case start < 0 && has("-exec -execdir -ok -okdir", arg):
			start = i + 1
		case start >= 0 && (arg == ";" || arg == "+"):
			commands = append(commands, args[start:i])
			start = -1
		}
	}
	return commands
}
