package match

import (
	"path"
	"strings"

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
	// maxCut bounds the text that is cut into commands when it cannot be parsed.
	maxCut = 1 << 20
	// maxDepth bounds a chain of commands that each run the next.
	maxDepth = 16
)

// A walker finds the simple commands in shell text.
type walker struct {
	visit  func(folder, command string)
	parsed int // bytes so far
}

// eachCommand calls visit with every command that the script spells out, and
// apart from it with the folder of its program.
func eachCommand(script string, visit func(folder, command string)) {
	(&walker{visit: visit}).script(script, 0)
}

func (w *walker) script(text string, depth int) {
	if len(text) > maxScript || w.parsed+len(text) > maxParsed || nestsTooDeeply(text) {
		w.roughly(text, depth)
		return
	}
	w.parsed += max(len(text), minParsed)
	// A shell runs the statements before a syntax error, so they count too.
	var failed bool
	for stmt, err := range syntax.NewParser().StmtsSeq(strings.NewReader(text)) {
		if failed = failed || err != nil; failed {
			continue
		}
		syntax.Walk(stmt, func(node syntax.Node) bool {
			if stmt, ok := node.(*syntax.Stmt); ok {
				w.command(wordsOf(text, stmt.Cmd), stdinOf(text, stmt), depth)
			}
			return true
		})
	}
	if failed {
		w.unparsed(text)
	}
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

// roughly cuts text that is too much to parse at every separator, quoted or
// not. That errs toward a match, so that a long here-document does not hide the
// command after it. Only the two ends of a very long text are cut.
func (w *walker) roughly(text string, depth int) {
	w.unparsed(text)
	if len(text) > maxCut {
		text = text[:maxCut/2] + "\n" + text[len(text)-maxCut/2:]
	}
	for piece := range strings.FieldsFuncSeq(text, isSeparator) {
		words := strings.Fields(piece)
		for len(words) > 0 && isAssignment(words[0]) {
			words = words[1:]
		}
		w.command(words, "", depth)
	}
}

func isSeparator(r rune) bool { return r == '\n' || r == ';' || r == '&' || r == '|' }

func (w *walker) unparsed(text string) {
	if text = strings.TrimSpace(text); text != "" {
		w.visit("", text)
	}
}

// command visits a simple command, and then whatever it runs in turn.
func (w *walker) command(words []string, stdin string, depth int) {
	if len(words) == 0 || depth > maxDepth {
		return
	}
	folder, program := path.Split(words[0])
	args := words[1:]
	w.visit(folder, strings.Join(append([]string{program}, args...), " "))
	commands, script := runs(program, args, stdin)
	for _, inner := range commands {
		w.command(inner, stdin, depth+1)
	}
	if script != "" {
		w.script(script, depth+1)
	}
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
