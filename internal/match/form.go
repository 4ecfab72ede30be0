package match

import (
	"iter"
	"slices"
	"strings"

	"meshd/internal/match/programs"
)

// A form is the meaning of one simple command. Patterns and calls are both read into it.
type form struct {
	// name is the program's usual name. Its subcommands, by their usual names, are among args.
	name string
	args []argument
	// pushes has, for a push, the arguments once for each ref that it changes.
	pushes [][]argument
	// anyOrder is set if its operands are all alike, and harmless if it only asks for help or is a dry run.
	anyOrder, harmless bool
}

// readings returns each list of arguments that the form stands for.
func (f *form) readings(yield func([]argument) bool) {
	if f.pushes == nil {
		yield(f.args)
	}
	for _, args := range f.pushes {
		if !yield(args) {
			return
		}
	}
}

type kind uint8

const (
	operand kind = iota
	subcommand
	option
)

// An argument is an operand, a subcommand, or one option with its value. A bundle such as -rf is several.
type argument struct {
	// text is the word, or the option's name. also has other ways to write an operand.
	text string
	also []string
	// names has all of an option's names, joined by =, and word is the word that gave it.
	names, word string
	// value is an option's. Unless valued is set it is just the next word, which may not be meant as one.
	value string
	// at is the place of its word, and afterDashes is set if -- came before that.
	at          int
	kind        kind
	valued      bool
	afterDashes bool
	// doubtful is set on an operand that may be the value of the option before it.
	doubtful bool
	// prose is set on a message, which no star reaches into.
	prose bool
	// chdir is set on an option whose value is the folder in which the command acts.
	chdir bool
}

// gives reports whether the argument is one of some options, under any of its names.
func (a *argument) gives(list string) bool {
	if a.kind != option || list == "" {
		return false
	}
	for name := range strings.SplitSeq(a.names, "=") {
		if programs.Has(list, name) {
			return true
		}
	}
	return false
}

// given returns the first of some options, or nil.
func (f *form) given(list string) *argument {
	for i := range f.args {
		if f.args[i].gives(list) {
			return &f.args[i]
		}
	}
	return nil
}

func (f *form) has(list string) bool { return f.given(list) != nil }

// values returns those of some options.
func (f *form) values(list string) (values []string) {
	for i := range f.args {
		if a := &f.args[i]; a.gives(list) && a.value != "" {
			values = append(values, a.value)
		}
	}
	return values
}

// value returns the last of values, or "".
func (f *form) value(list string) string {
	if values := f.values(list); len(values) > 0 {
		return values[len(values)-1]
	}
	return ""
}

func (f *form) each(k kind) iter.Seq[*argument] {
	return func(yield func(*argument) bool) {
		for i := range f.args {
			if f.args[i].kind == k && !yield(&f.args[i]) {
				return
			}
		}
	}
}

func (f *form) texts(k kind) (texts []string) {
	for a := range f.each(k) {
		texts = append(texts, a.text)
	}
	return texts
}

// nth returns an item of a list, or "" if it is too short.
func nth(list []string, n int) string {
	if n < len(list) {
		return list[n]
	}
	return ""
}

// after returns what follows the first n items of a list.
func after(list []string, n int) []string { return list[min(n, len(list)):] }

// heads returns each way to write the form's program and subcommands, the usual one first.
func (f *form) heads() [][]string {
	return spellings("", slices.Insert(f.texts(subcommand), 0, f.name))
}

func spellings(parent string, path []string) (ways [][]string) {
	if len(path) == 0 {
		return [][]string{nil}
	}
	add := func(n int, written ...string) {
		for _, rest := range spellings(strings.TrimSpace(parent+" "+strings.Join(path[:n], " ")), path[n:]) {
			ways = append(ways, slices.Concat(written, rest))
		}
	}
	add(1, path[0])
	row, _ := programs.Lookup(parent)
	if row.Default != "" && row.Default == path[0] {
		add(1)
	}
	for entry := range strings.FieldsSeq(row.Aliases) {
		usual, aliases, _ := strings.Cut(entry, "=")
		if n := strings.Count(usual, "+") + 1; n <= len(path) && usual == strings.Join(path[:n], "+") {
			for alias := range strings.SplitSeq(aliases, "=") {
				add(n, alias)
			}
		}
	}
	return ways
}
