package match

import (
	"slices"
	"strings"
)

// An argument is one word of a command, as its program reads it.
type argument struct {
	text string
	// flags has the options that it gives, one by one and under all their names. It is nil for any other word.
	flags []string
	// value is an option's: joined to it, or else the next word, which may not be meant as one.
	value string
	// taken is set on a word that is an option's value, and doubtful on one that may be.
	taken, doubtful bool
	// prose is set on a message, which no star reaches into.
	prose bool
}

func (a argument) isOperand() bool { return a.flags == nil && !a.taken && a.text != "--" }

func (a argument) gives(list string) bool {
	return slices.ContainsFunc(a.flags, func(flag string) bool { return has(list, flag) })
}

// An invocation is a simple command, read by what is known of its program.
type invocation struct {
	// program is the row of the innermost subcommand, and rest the place in args after that.
	program
	rest int
	args []argument
	// dirs and repos are the values of the options that say where it acts.
	dirs, repos []string
}

func invocationOf(name string, words []string) invocation {
	in := invocation{args: make([]argument, len(words))}
	in.program, _ = programs(name)
	inTable, options := true, true
	for i, word := range words {
		a := &in.args[i]
		a.text = word
		a.prose = a.prose || !in.code && strings.ContainsAny(word, " \t\n")
		switch {
		case a.taken:
		case options && word == "--":
			options = false
		case options && len(word) > 1 && (word[0] == '-' || word[0] == '+' && in.runs == asShell):
			in.readOption(i, words, inTable)
		case inTable:
			var sub program
			if sub, inTable = programs(name + " " + word); inTable {
				name, in.rest = name+" "+word, i+1
				in.program = sub.under(in.program)
			} else if a.doubtful && in.runs == 0 {
				inTable = true // It may have been a value, with the subcommand yet to come.
			}
			// What follows a runner's command is that command's.
			if !inTable && in.runs != 0 && in.runs != asFind && in.writes == 0 && in.operandsBefore(i) >= in.operands {
				options = false
			}
		case in.runs != 0 && in.runs != asFind && in.writes == 0 && in.operandsBefore(i) >= in.operands:
			options = false
		}
	}
	return in
}

// under returns a subcommand's row with what holds for all of its program.
func (p program) under(parent program) program {
	p.repo, p.messages, p.same = parent.repo, parent.messages, strings.TrimSpace(p.same+" "+parent.same)
	return p
}

func (in *invocation) operandsBefore(i int) (n int) {
	for _, a := range in.args[in.rest:i] {
		if a.isOperand() {
			if n++; n > in.operands {
				break
			}
		}
	}
	return n
}

func (in *invocation) takesValue(flag string) bool {
	return has(in.valued, flag) || has(in.chdir, flag) || has(in.repo, flag) || has(in.messages, flag) || has(in.inline, flag) ||
		has(in.outputs, flag) || in.bare != "" && !has(in.bare, flag)
}

// readOption reads a word that begins with a dash. After a subcommand that is not
// in the table, the program's own options may mean something else.
func (in *invocation) readOption(i int, words []string, ownOptions bool) {
	a := &in.args[i]
	own := ownOptions || in.rest > 0 || in.runs != 0 || in.writes != 0 || in.anyOrder || in.repo != ""
	name, value, joined := strings.Cut(a.text, "=")
	last := name
	if a.flags = []string{name}; !strings.HasPrefix(name, "--") && !in.wordy {
		// In a bundle, the first letter that takes a value takes the rest as that.
		for at := 1; at < len(name); at++ {
			last = name[:1] + name[at:at+1]
			a.flags = append(a.flags, last)
			if in.takesValue(last) && (own || has(in.messages, last)) || has(in.when, last) {
				value, joined = strings.TrimPrefix(a.text[at+1:], "="), at+1 < len(a.text)
				break
			}
		}
	}
	for group := range strings.SplitSeq(in.same, " ") {
		if names := strings.Split(group, "="); slices.ContainsFunc(a.flags, func(flag string) bool { return slices.Contains(names, flag) }) {
			a.flags = append(a.flags, names...)
		}
	}
	isMessage := has(in.messages, last)
	if a.value, a.prose = value, a.prose || isMessage && joined; !joined && i+1 < len(words) {
		next := &in.args[i+1]
		next.taken, next.prose = isMessage || own && in.takesValue(last), isMessage
		next.doubtful = !next.taken && (!own || !in.complete && in.bare == "")
		a.value = words[i+1]
	}
	if own && has(in.chdir, last) {
		in.dirs = append(in.dirs, a.value)
	}
	if has(in.repo, last) {
		in.repos = append(in.repos, a.value)
	}
}

// given returns the place of the first of some options, or -1.
func (in *invocation) given(list string) int {
	return slices.IndexFunc(in.args[in.rest:], func(a argument) bool { return a.gives(list) })
}

// operandPlaces returns where the innermost subcommand's operands are.
func (in *invocation) operandPlaces() (places []int) {
	for i := in.rest; i < len(in.args); i++ {
		if in.args[i].isOperand() {
			places = append(places, i)
		}
	}
	return places
}
