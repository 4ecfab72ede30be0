package match

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"meshd/internal/repo"

	"mvdan.cc/sh/v3/syntax"
)

// The hook must answer in time whatever the agent wrote.
const (
	// maxScript is the longest text that is parsed. The parser recurses, and a
	// stack overflow cannot be recovered from.
	maxScript = 64 << 10
	// maxParsed bounds all the text parsed for one call, nested scripts included.
	maxParsed = 4 * maxScript
	// minParsed is the least that a script counts for, as each needs a parser.
	minParsed = 64
	// maxNesting bounds open brackets. In arithmetic each costs the parser some
	// twenty stack frames.
	maxNesting = 1000
	// maxDepth bounds a chain of commands that each run the next.
	maxDepth = 16
)

// A walker finds the simple commands in shell text, and the files that they write.
type walker struct {
	home   string
	finder *repo.Finder
	disk   *disk
	// parsed counts the bytes so far, and repeated those that a loop or a variable had walked again.
	parsed, repeated int
	commands         []command
	writes           []write
}

// A scope is where a shell is.
type scope struct {
	dir, previous string
	pushed        []string
	variables     *variable
	// elsewhere is set on another machine or in a container, whose folders are not these.
	elsewhere bool
	depth     int
}

func (w *walker) script(text string, at scope) {
	if len(text) > maxScript || w.parsed+len(text) > maxParsed || nestsTooDeeply(text) {
		w.roughly(text, at)
		return
	}
	w.parsed += max(len(text), minParsed)
	// A shell runs the statements before a syntax error, so they count too.
	var failed bool
	current := at
	for stmt, err := range syntax.NewParser().StmtsSeq(strings.NewReader(text)) {
		if failed = failed || err != nil; !failed {
			w.statement(text, stmt, &current)
		}
	}
	if failed {
		w.roughly(text, at)
	}
}

// statement walks one in the order in which it runs. A subshell's cd ends with it.
func (w *walker) statement(src string, root syntax.Node, at *scope) {
	syntax.Walk(root, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Subshell, *syntax.CmdSubst, *syntax.ProcSubst:
			if node != root {
				w.statement(src, node, new(*at))
				return false
			}
		case *syntax.ForClause:
			return !w.loop(src, node, at)
		case *syntax.BinaryCmd:
			// What a shell reads from a pipe is its script.
			if fed := piped(src, node); fed != "" {
				w.command(wordsOf(src, node.Y.Cmd), fed, new(*at))
			}
		case *syntax.Stmt:
			for _, r := range node.Redirs {
				if writesTo(r.Op) {
					w.write(write{path: unquote(src, r.Word)}, *at)
				}
			}
			undo := w.assign(src, node.Cmd, at)
			w.command(wordsOf(src, node.Cmd), stdinOf(src, node), at)
			undo()
		}
		return true
	})
}

func writesTo(op syntax.RedirOperator) bool {
	return strings.Contains(op.String(), ">") && op != syntax.DplOut
}

// piped returns the text that echo or cat hands to the next command of a pipeline.
func piped(src string, pipe *syntax.BinaryCmd) string {
	if pipe.Op != syntax.Pipe {
		return ""
	}
	switch words := wordsOf(src, pipe.X.Cmd); {
	case len(words) == 1 && words[0] == "cat":
		return stdinOf(src, pipe.X)
	case len(words) > 1 && (words[0] == "echo" || words[0] == "printf"):
		return strings.Join(words[1:], " ")
	}
	return ""
}

func nestsTooDeeply(text string) bool {
	var open int
	for _, r := range text {
		switch r {
		case '(', '[':
			if open++; open > maxNesting {
				return true
			}
		case ')', ']':
			open = max(0, open-1)
		}
	}
	return false
}

// command notes a simple command, and then whatever it runs in turn.
func (w *walker) command(words []string, stdin string, at *scope) {
	if len(words) == 0 || at.depth > maxDepth {
		return
	}
	folder, name := path.Split(words[0])
	args := words[1:]
	c := command{folder: folder, program: name, text: name, startsIn: at.dir, elsewhere: at.elsewhere}
	if folder != "" {
		c.startsIn = w.locate(folder, *at)
	}
	c.name = w.disk.tableName(&c)
	if strings.Contains(c.name, "$") {
		w.named(words, stdin, *at)
	}
	if c.name == "docker-compose" {
		c.name, args = "docker", append([]string{"compose"}, args...)
	}
	in := invocationOf(c.name, args)
	in.placed(c.name, at.variables)
	there := *at
	for _, dir := range in.dirs {
		there.dir = w.locate(dir, there)
	}
	c.take(in, len(args)-len(words[1:]), there.dir)
	earlier := len(w.writes)
	for _, file := range in.written(c.name, stdin, func(name string) bool { return isDir(w.locate(name, there)) }) {
		w.write(file, there)
	}
	c.writes = w.writes[earlier:]
	w.commands = append(w.commands, c)

	for _, a := range in.args {
		if name, value, _ := strings.Cut(a.text, "="); in.runs == aCommand && isAssignment(a.text) {
			w.set(name, value, &there)
		}
	}
	there.depth, there.elsewhere = at.depth+1, at.elsewhere || in.elsewhere
	commands, script := in.inner(args, stdin)
	for _, inner := range commands {
		w.command(inner, stdin, new(there))
	}
	if script != "" {
		w.script(script, there)
	}
	w.move(name, in, at)
}

// move follows cd, pushd and popd.
func (w *walker) move(name string, in invocation, at *scope) {
	if name != "cd" && name != "pushd" && name != "popd" {
		return
	}
	to := "~"
	if places := in.operandPlaces(); len(places) > 0 {
		to = in.args[places[0]].text
	}
	switch last := len(at.pushed) - 1; {
	case name == "popd" && last >= 0:
		to, at.pushed = at.pushed[last], at.pushed[:last]
	case name == "popd":
		return
	case to == "-":
		to = at.previous
	case name == "pushd" && last < maxNesting:
		at.pushed = append(slices.Clip(at.pushed), at.dir)
	}
	at.previous, at.dir = at.dir, w.locate(to, *at)
}

// maxPath is the longest path that a system takes.
const maxPath = 4096

// locate returns the absolute path that a word names. If that depends on a variable
// that the call does not set, the best guess is the folder that the shell is in.
func (w *walker) locate(word string, at scope) string {
	if known, ok := w.expand(word, at); ok && !at.elsewhere && len(known) < maxPath {
		return known
	}
	return at.dir
}

func (w *walker) expand(word string, at scope) (path string, known bool) {
	const top = "git rev-parse --show-toplevel"
	word = at.variables.fill(word)
	first, rest, _ := strings.Cut(word, "/")
	switch first {
	case "~", "$HOME", "${HOME}":
		return filepath.Join(w.home, rest), w.home != ""
	case "$PWD", "${PWD}", "$(pwd)":
		return filepath.Join(at.dir, rest), true
	case "$(" + top + ")", "`" + top + "`":
		return filepath.Join(cmp.Or(w.finder.Root(at.dir), at.dir), rest), true
	}
	if filepath.IsAbs(word) {
		return filepath.Clean(word), true
	}
	return filepath.Join(at.dir, word), word != "" && !strings.ContainsAny(first[:min(1, len(first))], "$`")
}

func (w *walker) write(file write, at scope) {
	if path, known := w.expand(file.path, at); known && !at.elsewhere && len(path) < maxPath && filepath.Dir(path) != "/dev" {
		w.writes = append(w.writes, write{path, file.tree})
	}
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// wordsOf returns the words of a simple command, and none for a compound one.
func wordsOf(src string, cmd syntax.Command) []string {
	var words []string
	switch cmd := cmd.(type) {
	case *syntax.CallExpr:
		for _, word := range cmd.Args {
			words = append(words, unquote(src, word))
		}
	case *syntax.DeclClause:
		words = append(words, cmd.Variant.Value)
		for _, arg := range cmd.Args {
			var word string
			if arg.Name != nil {
				word = arg.Name.Value
			}
			if !arg.Naked {
				word += "="
			}
			words = append(words, word+unquote(src, arg.Value))
		}
	}
	return words
}

// stdinOf returns a simple command's here-document or here-string.
func stdinOf(src string, stmt *syntax.Stmt) (text string) {
	for _, r := range stmt.Redirs {
		switch r.Op {
		case syntax.Hdoc, syntax.DashHdoc:
			if r.Hdoc != nil {
				text = unquoteParts(src, r.Hdoc.Parts, "$`\\")
			}
		case syntax.WordHdoc:
			text = unquote(src, r.Word)
		}
	}
	return text
}
