package match

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"meshd/internal/match/programs"
)

// An invocation is a form together with what is known of its program. It is the one reader of a command's words.
type invocation struct {
	form
	// Row is that of the innermost subcommand, and top that of the program.
	programs.Row
	top   programs.Row
	known bool
	// words are those after the program's name, as they were typed.
	words []string
	// variables are put into the words. ofPattern is set if they are a pattern's, in which stars are special.
	variables *variable
	ofPattern bool

	// key is the program and its subcommands, and rest the place of the word after those.
	key  string
	rest int
	// settled is set once no further word can be a subcommand, and dashes once -- has been read.
	settled, dashes bool
	// handedAt is the place from which the words are those of the command that it runs.
	handedAt, operands int
	dryRun             bool
}

// splitProgram returns a program's folder and name. The program of the package @railway/cli is railway.
func splitProgram(word string) (folder, name string) {
	folder, name = path.Split(word)
	if scope, isScoped := strings.CutPrefix(folder, "@"); isScoped && (name == "cli" || strings.HasPrefix(name, "cli@")) {
		return "", strings.TrimSuffix(scope, "/")
	}
	return folder, name
}

// plainName returns a program's name without a version: python3.12 is python, and prisma@latest is prisma.
func plainName(name string) string {
	if at := strings.IndexByte(name, '@'); at > 0 {
		name = name[:at]
	}
	if stem := strings.TrimRight(name, "0123456789."); stem != name && stem != "" && !isKnown(name) {
		if stem = strings.TrimSuffix(stem, "-"); isKnown(stem) {
			return stem
		}
	}
	return name
}

func isKnown(name string) bool {
	_, known := programs.Lookup(name)
	return known || programs.Entry(programs.Aliases, name, " =") != ""
}

// usual returns the usual spelling of a word, which may be several joined by +, and whether the aliases have it.
func usual(aliases, word string) (string, bool) {
	spelling, _, listed := strings.Cut(programs.Entry(aliases, word, " ="), "=")
	return cmp.Or(spelling, word), listed
}

// read fills in the form of a program and the words that follow it.
func (in *invocation) read(program string, words []string) {
	in.words, in.handedAt = words, len(words)
	in.args = make([]argument, 0, len(words))
	program = plainName(program)
	stem := program
	if in.ofPattern && len(program) > 1 {
		stem = strings.TrimSuffix(program, "*")
	}
	var sub string
	in.Row, in.known = programs.Lookup(stem)
	if !in.known {
		spelling, _ := usual(programs.Aliases, stem)
		if stem, sub, _ = strings.Cut(spelling, "+"); sub != "" || !strings.HasSuffix(program, "*") {
			program = stem
		}
		in.Row, in.known = programs.Lookup(stem)
	}
	in.name, in.key, in.top, in.settled = program, stem, in.Row, !in.known
	if sub != "" {
		in.descend(sub, true)
	}
	for i := 0; i < len(words); i++ {
		switch word := in.variables.fill(words[i]); {
		case in.dashes || i > in.handedAt && !in.Trailing:
			in.readOperand(word, i)
		case programs.Has(in.From, word):
			in.handedAt, in.dashes = i+1, true
		case word == "--":
			in.dashes = true
		case len(word) > 1 && (word[0] == '-' || word[0] == '+' && in.Runs == programs.Shell):
			i += in.readOptions(word, i)
		default:
			in.readOperand(word, i)
		}
	}
	in.finish()
}

// descend moves on to a subcommand. One with no row of its own keeps its parent's options.
func (in *invocation) descend(sub string, record bool) {
	in.key += " " + sub
	if row, known := programs.Lookup(in.key); known || in.Group {
		in.Row = row
	} else {
		in.Aliases, in.Default, in.Runs = "", "", 0
	}
	if record {
		in.args = append(in.args, argument{kind: subcommand, text: sub})
	}
}

// readSubcommand reports whether a word is one.
func (in *invocation) readSubcommand(word string, at int) bool {
	stem, starred := word, false
	if in.ofPattern {
		stem, starred = strings.CutSuffix(word, "*")
	}
	spelling, listed := usual(in.Aliases, stem)
	if !listed {
		if _, known := programs.Lookup(in.key + " " + stem); !known || strings.Contains(stem, " ") {
			return false
		}
	}
	// What came before it and might have been a value, was one.
	for i := len(in.args) - 1; i > 0 && in.operands > 0; i-- {
		if in.args[i].kind == operand {
			in.args[i-1].valued = true
			in.args = slices.Delete(in.args, i, i+1)
			in.operands--
		}
	}
	for sub := range strings.SplitSeq(spelling, "+") {
		in.descend(sub, !starred)
	}
	in.rest = at + 1
	if starred {
		in.args = append(in.args, argument{kind: subcommand, text: word})
	}
	return true
}

func (in *invocation) readOperand(word string, at int) {
	a := argument{text: word, at: at, afterDashes: in.dashes, prose: strings.ContainsAny(word, " \t\n")}
	if typed := in.words[at]; typed != word {
		a.also = []string{typed}
	}
	if n := len(in.args); n > 0 && !in.dashes {
		last := &in.args[n-1]
		a.doubtful = last.kind == option && !last.valued && last.at == at-1 && last.value != ""
	}
	if !in.settled {
		if kind, name, slashed := strings.Cut(word, "/"); slashed && in.Slashed && in.readSubcommand(kind, at) {
			a.text = name
		} else if in.readSubcommand(word, at) {
			return
		}
		if in.Default != "" && !programs.Has(in.Own, word) && (!in.ofPattern || !strings.Contains(word, "*")) {
			in.descend(in.Default, true)
			in.rest = at
		}
		in.settled = !a.doubtful && word != "" && word[0] != '+' || in.Runs != 0
		if in.settled && in.Group {
			in.Row = programs.Row{}
		}
	}
	if in.Endpoint && !a.prose {
		a.text = endpoint(a.text)
	}
	if in.Implied != "" {
		a.also = append(a.also, strings.TrimSuffix(a.text, in.Implied), a.text+in.Implied)
	}
	if in.operands++; in.operands == in.Operands+1 && in.handsOver() {
		in.handedAt = min(in.handedAt, at)
	}
	in.args = append(in.args, a)
}

// handsOver reports whether the words from one of its operands on belong to another command.
func (in *invocation) handsOver() bool {
	switch in.Runs {
	case programs.Command, programs.Line, programs.File, programs.Shell, programs.Script, programs.ScriptOrBinary:
		return in.Writes == 0 || !in.has(in.Script)
	}
	return false
}

// endpoint returns the path in an API that a word names.
func endpoint(word string) string {
	if _, rest, isURL := strings.Cut(word, "://"); isURL {
		_, word, _ = strings.Cut(rest, "/")
		word = strings.TrimPrefix(strings.TrimPrefix(word, "api/v3/"), "api/v4/")
	}
	word, _, _ = strings.Cut(word, "?")
	return strings.Trim(word, "/")
}

// inherited returns the program's row, if its options also hold after the subcommand.
func (in *invocation) inherited() *programs.Row {
	if in.top.Group {
		return &in.Row
	}
	return &in.top
}

func (in *invocation) option(name, word string, at int) argument {
	names := cmp.Or(programs.Entry(in.Same, name, " ="), programs.Entry(in.inherited().Same, name, " ="), name)
	return argument{kind: option, text: name, names: names, word: word, at: at}
}

func (in *invocation) isMessage(a *argument) bool {
	return a.gives(in.Messages) || a.gives(in.top.Messages)
}

func (in *invocation) takesValue(a *argument) bool {
	top := in.inherited()
	for _, list := range [...]string{
		in.Valued, in.Chdir, in.Inline, in.Outputs, in.Into, in.Query, in.QueryFile, in.Selects, in.Skips, top.Valued, top.Chdir, top.Workspace,
	} {
		if a.gives(list) {
			return true
		}
	}
	return in.isMessage(a) || in.Bare != "" && !a.gives(in.Bare)
}

// mostLetters is the longest bundle in a pattern for a program that is not known. More letters are a word, as in -delete.
const mostLetters = 4

// readOptions reads a word that begins with a dash, and returns 1 if the next word is its value.
func (in *invocation) readOptions(word string, at int) (taken int) {
	name, value, joined := strings.Cut(word, "=")
	wordy := in.Wordy || in.top.Wordy
	if wordy && strings.HasPrefix(name, "--") {
		name = name[1:]
	}
	letters := name[1:]
	if in.ofPattern {
		letters = strings.TrimSuffix(letters, "*")
	}
	long := strings.HasPrefix(name, "--")
	isWord := wordy || long || letters == "" || programs.Entry(in.Means, name, " =") != "" || in.ofPattern && !in.known && len(letters) > mostLetters
	if isWord {
		if long && in.top.Abbreviates {
			name = in.unabbreviated(name)
		}
		in.addOption(name, word, at)
	}
	// In a bundle, the first letter that takes a value takes the rest as that.
	for i := 0; !isWord && i < min(len(letters), maxBundle); i++ {
		short := name[:2]
		if i > 0 {
			short = name[:1] + letters[i:i+1]
		}
		if a := in.addOption(short, word, at); in.takesValue(a) || a.gives(in.Joined) {
			value, joined = strings.TrimPrefix(word[i+2:], "="), i+2 < len(word)
			break
		}
	}
	a := &in.args[len(in.args)-1]
	switch takes := in.takesValue(a); {
	case joined && value == "false" && !takes && !in.ofPattern:
		in.args = in.args[:len(in.args)-1]
		return 0
	case joined:
		a.value, a.valued = value, true
	case at+1 == len(in.words):
	case takes:
		a.value, a.valued, taken = in.variables.fill(in.words[at+1]), true, 1
	case !in.Complete && in.Bare == "" && !a.gives(in.Joined):
		a.value = in.variables.fill(in.words[at+1])
	}
	a.prose = a.valued && (in.isMessage(a) || strings.ContainsAny(a.value, " \t\n"))
	a.chdir = a.valued && (a.gives(in.Chdir) || a.gives(in.inherited().Chdir))
	if in.Sends != "" && a.gives("-X") {
		a.value = strings.ToUpper(a.value)
	}
	return taken
}

// maxBundle is the most letters that are read of one word.
const maxBundle = 32

// addOption adds an option, or those that it stands for, and returns the last.
func (in *invocation) addOption(name, word string, at int) *argument {
	if short, meaning, ok := strings.Cut(programs.Entry(in.Means, name, " ="), "="); ok && short == name {
		for name := range strings.SplitSeq(meaning, "+") {
			in.args = append(in.args, in.option(name, name, at))
		}
	} else {
		in.args = append(in.args, in.option(name, word, at))
	}
	return &in.args[len(in.args)-1]
}

// unabbreviated returns the long option that a name is, or is the start of.
func (in *invocation) unabbreviated(name string) string {
	lists := [...]string{in.Same, in.Joined, in.DryRun, in.Valued}
	if len(name) < len("--ab") || slices.ContainsFunc(lists[:], func(list string) bool { return programs.Entry(list, name, " =") != "" }) {
		return name
	}
	for _, list := range lists {
		if i := strings.Index(list, name); i >= 0 {
			return list[i : i+strings.IndexAny(list[i:]+" ", " =")]
		}
	}
	return name
}

// finish adds what a call leaves unsaid, and sees whether it does anything.
func (in *invocation) finish() {
	if in.Default != "" && !in.settled && !in.ofPattern {
		if row, _ := programs.Lookup(in.key + " " + in.Default); row.Runs == 0 {
			in.descend(in.Default, true)
		}
	}
	if in.Sends != "" && !in.has("-X") && !in.ofPattern {
		method := in.option("-X", "-X", len(in.words))
		method.value, method.valued = "GET", true
		if in.has(in.Sends) && !in.has(in.Unless) {
			method.value = "POST"
		}
		in.args = append(in.args, method)
	}
	// A pattern with a star for its subcommand cannot know what -D stands for, so the call has that name too.
	for entry := range strings.FieldsSeq(in.Means) {
		short, meaning, _ := strings.Cut(entry, "=")
		if !in.ofPattern && !slices.ContainsFunc(strings.Split(meaning, "+"), func(name string) bool { return !in.has(name) }) {
			in.args = append(in.args, in.option(short, short, len(in.words)))
		}
	}
	for a := range in.each(option) {
		if a.gives(in.DryRun) || a.gives(in.inherited().DryRun) {
			in.dryRun = !a.valued || a.value != "none"
		} else if a.text == "--no-dry-run" {
			in.dryRun = false
		}
	}
	// Beside other words, --version often picks the version to install.
	asksVersion := len(in.args) == 1 && in.has("--version") && in.args[0].value == ""
	in.anyOrder, in.harmless = in.AnyOrder, in.dryRun || asksVersion || in.has("--help") || in.has(in.top.Help)
}
