package match

import (
	"slices"
	"strings"

	"meshd/internal/match/programs"

	"mvdan.cc/sh/v3/syntax"
)

// A command is a simple command that a call runs.
type command struct {
	form
	code
	Part
	// parent is the command that started it, if any.
	parent *command
	// variables are those that the call has set when it starts.
	variables *variable
	// addsArguments is set if it gives what it runs more arguments, as xargs does.
	addsArguments bool
	// inLoop is set if it may run any number of times.
	inLoop bool
	// further is set if it was found by a further [reading] of what was typed.
	further bool
	// folder and program are as typed. startsIn is its folder's path, or if it has none the shell's folder.
	folder, program, startsIn string
	// elsewhere is set if it runs on another machine or in a container, and namesFiles if its operands are files.
	elsewhere, namesFiles bool
	// wraps is set if it was typed in front of another command, whose words are then not among its arguments.
	wraps bool
	// dir is where it acts, unless it names repos. It also acts on those of urls.
	dir         string
	repos, urls []string
	writes      []write
	input       stream

	// spellings and lines are kept once a pattern has needed them.
	spellings [][]string
	lines     []line
}

func (c *command) spelt() [][]string {
	if c.spellings == nil {
		c.spellings = c.heads()
	}
	return c.spellings
}

// isSource reports whether it runs a file in the shell itself.
func (c *command) isSource() bool { return c.program == "source" || c.program == "." }

// command notes a simple command, and then whatever it runs in turn.
func (w *walker) command(words []string, at *scope) {
	w.output = stream{}
	if words = at.withArguments(words); len(words) == 0 || at.depth > maxDepth {
		return
	}
	if strings.Contains(words[0], "$") && w.named(words, *at) || w.callsFunction(words, at) {
		return
	}
	c := &command{Part: at.part(words), parent: at.parent, variables: at.variables, startsIn: at.dir, elsewhere: at.elsewhere, inLoop: at.inLoop}
	c.further = at.typed != nil
	c.folder, c.program = splitProgram(words[0])
	if c.folder != "" {
		c.startsIn = w.locate(c.folder, *at)
	}
	in := &invocation{variables: at.variables}
	in.read(w.disk.tableName(c), words[1:])
	there := *at
	there.depth, there.parent, there.firstLine, there.sourced = at.depth+1, c, 0, false
	there.inLoop = at.inLoop || in.Repeats || in.has(in.top.Everywhere)
	for _, a := range in.args {
		if a.chdir {
			there.dir = w.locate(a.value, there)
		}
	}
	c.dir, c.code, c.namesFiles = there.dir, w.codeIn(in, there), in.Writes != 0 && !at.elsewhere
	if in.top.Git != 0 || in.top.Forge != nil {
		w.actOnRepository(c, in, &there)
	}
	c.form, c.addsArguments, c.input = in.form, in.Each, at.input
	w.commands = append(w.commands, c)
	if !in.harmless {
		earlier := len(w.writes)
		w.written(in, there)
		c.writes = w.writes[earlier:len(w.writes):len(w.writes)]
	}
	if (c.folder != "" || at.sourced) && !in.known {
		w.localScript(words, at.sourced && at.parent.isSource(), there)
	}
	if !in.harmless || in.Runs == programs.Manifest {
		w.handOver(in, there)
	}
	if in.Prints != 0 {
		w.output = w.printed(in, there)
	}
	w.builtin(in, at)
}

// handOver walks what a command goes on to run.
func (w *walker) handOver(in *invocation, at scope) {
	at.elsewhere = at.elsewhere || in.Elsewhere
	in.pickWorkspace(&at)
	switch {
	case in.Scripts != "":
		w.packageScripts(strings.Fields(in.Scripts), nil, at)
	case in.Runs == programs.Manifest:
		w.packageScripts(in.words[:min(1, len(in.words))], after(in.words, 1), at)
	case in.Runs == programs.Make:
		w.make(in, at)
	case in.Git == programs.VisitsSubmodules:
		for _, folder := range w.submodules(at, in.has("--recursive")) {
			at.dir = folder
			w.run(in.inner(), at)
		}
	case in.Runs != 0 || in.From != "" || in.Inline != "":
		for a := range in.each(operand) {
			if name, value, _ := strings.Cut(a.text, "="); in.Runs == programs.Command && a.at >= in.handedAt && isAssignment(a.text) {
				w.set(name, value, &at)
				at.export(name)
			}
		}
		if in.name == "env" {
			for _, name := range in.values("-u") {
				w.set(name, "", &at)
			}
		}
		h := in.inner()
		if in.wraps() && len(h.commands)+len(h.texts) > 0 {
			at.parent.wraps = true
			at.parent.args = slices.DeleteFunc(slices.Clone(in.args), func(a argument) bool {
				return a.kind == operand && a.at >= in.handedAt && !isAssignment(a.text)
			})
		}
		if in.Each {
			h = w.forEach(in, h, &at)
		}
		if in.Runs == programs.Shell && in.has("-c") {
			at.bind(after(in.words, in.handedAt+2))
		}
		at.sourced = in.Runs == programs.Shell || at.parent.isSource()
		w.run(h, at)
	}
}

func (w *walker) run(h handover, at scope) {
	for _, words := range h.commands {
		w.command(words, new(at))
	}
	at.sourced = false
	if h.fromInput {
		h.texts, at.input = []string{w.textOf(at.input)}, stream{}
	}
	for _, text := range h.texts {
		if first, rest, _ := strings.Cut(text, " "); strings.HasPrefix(first, "$") && syntax.ValidName(strings.Trim(first, "${}")) {
			text = w.codeInVariable(first, &at) + " " + rest
		}
		if text != "" {
			w.script(text, at)
		}
	}
}

// codeInVariable returns the shell text that a variable holds, as eval gets it. It is shown as it was typed, since it may hold a secret.
func (w *walker) codeInVariable(reference string, at *scope) string {
	v := at.variables.find(strings.Trim(reference, "${}"))
	if v == nil || v.inBranch || !w.repeats(len(v.value)) {
		return reference
	}
	if at.typed == nil && at.parent != nil {
		at.typed = &at.parent.Part
	}
	return v.value
}

// builtin follows what a command does to the shell itself.
func (w *walker) builtin(in *invocation, at *scope) {
	switch in.name {
	case "cd", "pushd", "popd":
		w.move(in.name, nth(in.texts(operand), 0), at)
	case "shift":
		given := at.given
		at.bind(after(at.arguments, 1))
		at.doubtArguments()
		at.given = given
	case "set":
		if dashes := slices.Index(in.words, "--"); dashes >= 0 {
			at.setArguments(at.withArguments(in.words[dashes+1:]))
		}
	case "unset":
		for a := range in.each(operand) {
			w.set(a.text, "", at)
		}
	case "read":
		value := unknown
		if w.found[placeholder] = at.input.found; at.input.found != nil {
			value = placeholder
		}
		for a := range in.each(operand) {
			w.set(a.text, value, at)
		}
	}
}

// move follows cd, pushd and popd.
func (w *walker) move(name, to string, at *scope) {
	switch last := len(at.pushed) - 1; {
	case name == "popd" && last >= 0:
		to, at.pushed = at.pushed[last], at.pushed[:last]
	case name == "popd":
		return
	case to == "":
		to = "~"
	case to == "-":
		to = at.previous
	case name == "pushd" && last < maxNesting:
		at.pushed = append(slices.Clip(at.pushed), at.dir)
	}
	at.previous, at.dir = at.dir, w.locate(to, *at)
}
