package match

import (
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
	// start is the folder in which the call runs.
	start  string
	getenv func(string) string
	finder *repo.Finder
	disk   *disk

	commands []*command
	writes   []write
	readings []reading
	// output is that of the last command, and found has the files that a word, such as $(find .), stands for.
	output stream
	found  map[string][]write
	// texts has what is in the files that were read, or that the call has written.
	texts     map[string]string
	functions map[string]function

	// parsed counts the bytes so far, repeated those that a loop or a variable had walked again,
	// reread those of further readings, descended those of scripts, and made those of makefiles.
	parsed, repeated, reread, descended, made int
	opened, temporary                         int
}

// A scope is where a shell is.
type scope struct {
	dir, previous string
	pushed        []string
	variables     *variable
	// arguments are those of the script or the function, and script is the file that it is.
	arguments []string
	script    string
	// given are the arguments before any shift.
	given []string
	input stream
	// parent is the command that started the shell, and sourced is set if that gives it a file to run.
	parent  *command
	sourced bool
	// elsewhere is set on another machine or in a container, whose folders are not these.
	elsewhere bool
	// inLoop is set where a command may run any number of times.
	inLoop        bool
	depth, levels int
	// source and line say where the text is from, if not from the call. It begins at firstLine, if that is above 0.
	source          string
	line, firstLine int
	// typed is the command of which this is a further reading. It stands for all that is found so, as a variable's value may be a secret.
	typed *Part
	// gitDir, gitSettings, workspace and makeSettings are what git, a package manager or make hands down.
	gitDir, workspace         string
	gitSettings, makeSettings []string
	// makeObeysShell is set under make -e, where the environment goes before the file.
	makeObeysShell bool
}

func (at *scope) part(words []string) Part {
	if at.typed != nil {
		return *at.typed
	}
	return Part{Words: words, Source: at.source, Line: at.line}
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

func (w *walker) statements(src string, stmts []*syntax.Stmt, at *scope) {
	for _, stmt := range stmts {
		w.statement(src, stmt, at)
	}
}

// statement walks a node in the order in which it runs. A subshell's cd ends with it.
func (w *walker) statement(src string, root syntax.Node, at *scope) {
	syntax.Walk(root, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Stmt:
			w.redirected(src, node, at)
		case *syntax.Subshell:
			w.statements(src, node.Stmts, new(*at))
		case *syntax.ProcSubst:
			w.statements(src, node.Stmts, new(*at))
		case *syntax.CmdSubst:
			if w.statements(src, node.Stmts, new(*at)); w.output.found != nil {
				w.found[unquoteParts(src, []syntax.WordPart{node}, "")] = w.output.found
			}
		case *syntax.BinaryCmd:
			w.joined(src, node, at)
		case *syntax.CaseClause:
			w.arms(src, node, at)
		case *syntax.IfClause:
			w.branches(src, node, at)
		case *syntax.FuncDecl:
			if node.Name != nil {
				w.functions[node.Name.Value] = function{src, at.source, at.firstLine, node.Body}
			}
			if at.source == "" { // A later call may run it.
				at.branch(false, func() { w.statement(src, node.Body, at) })
			}
		case *syntax.WhileClause:
			at.doubtArguments()
			w.endless(src, slices.Concat(node.Cond, node.Do), at)
		case *syntax.ForClause:
			if !w.loop(src, node, at) {
				w.statement(src, node.Loop, at)
				w.endless(src, node.Do, at)
			}
		default:
			return true
		}
		return false
	})
}

// endless walks, once, statements that may run any number of times.
func (w *walker) endless(src string, stmts []*syntax.Stmt, at *scope) {
	outer := at.inLoop
	at.inLoop = true
	w.statements(src, stmts, at)
	at.inLoop = outer
}

// joined walks two statements with &&, || or a pipe between them.
func (w *walker) joined(src string, both *syntax.BinaryCmd, at *scope) {
	// In a && b && c, c runs only where b has.
	if first, ok := both.X.Cmd.(*syntax.BinaryCmd); ok && both.Op == syntax.AndStmt && first.Op == both.Op {
		rest := &syntax.Stmt{Position: first.Y.Pos(), Cmd: &syntax.BinaryCmd{Op: both.Op, X: first.Y, Y: both.Y}}
		w.joined(src, &syntax.BinaryCmd{Op: both.Op, X: first.X, Y: rest}, at)
		return
	}
	earlier := len(w.commands)
	w.statement(src, both.X, at)
	if both.Op == syntax.Pipe || both.Op == syntax.PipeAll {
		piped := new(*at)
		piped.input = w.output
		piped.input.from = slices.Clip(w.commands[earlier:])
		w.statement(src, both.Y, piped)
	} else if holds, sure := at.decides(src, both.X); !sure || holds == (both.Op == syntax.AndStmt) {
		at.branch(sure || both.Op == syntax.AndStmt && holds, func() { w.statement(src, both.Y, at) })
	}
}

// redirected walks a statement, with its input and the files that take its output.
func (w *walker) redirected(src string, stmt *syntax.Stmt, at *scope) {
	if at.firstLine > 0 {
		at.line = at.firstLine + int(stmt.Pos().Line()) - 1
	}
	inherited, earlier := at.input, len(w.writes)
	for _, r := range stmt.Redirs {
		w.output = stream{}
		w.statement(src, r, at)
		switch word := unquote(src, r.Word); {
		case r.Hdoc != nil:
			at.input = stream{text: at.variables.fillText(unquoteParts(src, r.Hdoc.Parts, "$`\\"))}
		case r.Op == syntax.WordHdoc:
			at.input = stream{text: at.variables.fillText(word)}
		case r.Op == syntax.RdrIn && strings.HasPrefix(word, "<("):
			at.input = w.output
		case r.Op == syntax.RdrIn:
			at.input = w.streamOf([]string{word}, *at)
		case strings.Contains(r.Op.String(), ">") && r.Op != syntax.DplOut:
			w.redirectTo(word, *at)
		}
	}
	targets := w.writes[earlier:]
	w.output = stream{}
	if stmt.Cmd != nil {
		w.statement(src, stmt.Cmd, at)
		undo := w.assign(src, stmt.Cmd, at)
		if words := wordsOf(src, stmt.Cmd); words != nil {
			w.noteReadings(src, stmt.Cmd, words, *at)
			w.command(words, at)
		}
		undo()
	}
	if len(targets) == 1 && w.output.text != "" {
		w.texts[targets[0].path] = w.output.text
	}
	at.input = inherited
}

func (w *walker) redirectTo(word string, at scope) {
	at.parent = &command{Part: at.part([]string{">", word})}
	w.write(word, itself, at)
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

// wordsOf returns the words of a simple command, and none for a compound one.
func wordsOf(src string, cmd syntax.Command) []string {
	var words []string
	switch cmd := cmd.(type) {
	case *syntax.CallExpr:
		for _, word := range cmd.Args {
			words = append(words, unbraced(src, word)...)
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
