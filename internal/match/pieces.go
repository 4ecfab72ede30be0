package match

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"meshd/steer"
)

// A Piece is a part of a call as a person is asked about it: a command, or a file that is written without one.
type Piece struct {
	// Program is empty for a file, whose one word is its path.
	Program string
	Words   []string
	// Variables has those that the call has set by then, as NAME=value. They may change what the command does.
	Variables []string
	// Source is as in [Part]. Through has the words of the commands that add to its arguments, or take it to another machine.
	Source  string
	Through []string
	// Statements is the code for a database that the call itself gives the command as its input, if that changes anything.
	// Any other input may be a password or a file's content. InputFiles names the files that a database's client gets so.
	Statements string
	InputFiles []string
	// InLoop is set if it may run any number of times. A loop over a list gives a piece for each item instead.
	InLoop bool

	of *command
}

func pieceOf(c *command) Piece {
	p := Piece{Program: c.program, Words: c.Words, Source: c.Source, InLoop: c.inLoop, of: c}
	if c.language != 0 {
		p.InputFiles = c.inputFiles()
		if slices.ContainsFunc(sqlWords(strings.ToLower(c.input.text)), beginsStatement) {
			p.Statements = strings.TrimSpace(c.input.text)
		}
	}
	for v := range c.variables.visible() {
		if _, notNumbered := strconv.Atoi(v.name); notNumbered != nil || v.value != "" {
			p.Variables = append(p.Variables, v.name+"="+cmp.Or(strings.Join(v.items, " "), v.value))
		}
	}
	slices.Sort(p.Variables)
	for inner := c; inner.parent != nil; inner = inner.parent {
		if inner.elsewhere || inner.parent.addsArguments {
			p.Through = slices.Concat(inner.parent.Words, p.Through)
		}
	}
	return p
}

// Pieces returns all that a standing veto matches of the call, each once. A pattern for its tool matches all of it.
func (k *Checker) Pieces(veto *steer.Order) (pieces []Piece) {
	whole := k.matchesTool(veto)
	var files []Piece
	writers := map[*Part]bool{}
	for _, f := range k.files() {
		isUnder := func(p string) bool { return k.writesUnder(parsePathPattern(p), f, veto.To.Repo) }
		if !whole && !slices.ContainsFunc(veto.Paths, isUnder) {
			continue
		}
		if isCommand := len(f.by.Words) > 0 && f.by.Words[0] != ">"; isCommand {
			writers[f.by] = true
		} else {
			files = append(files, Piece{Words: []string{cmp.Or(f.inside, f.path)}})
		}
	}
	var patterns []commandPattern
	for _, given := range veto.Commands {
		parsed, _ := parseCommandPattern(given)
		patterns = append(patterns, parsed)
	}
	for _, c := range k.walked().commands {
		runs := slices.ContainsFunc(patterns, func(p commandPattern) bool { return k.runsAny(p, c) })
		if whole && c.parent == nil || writers[&c.Part] || runs && (veto.To.Repo == "" || k.commandActsIn(c, veto.To.Repo)) {
			piece := pieceOf(c)
			isSame := func(p Piece) bool {
				return slices.Equal(p.Words, piece.Words) && slices.Equal(p.Variables, piece.Variables)
			}
			if !c.further || !slices.ContainsFunc(pieces, isSame) {
				pieces = append(pieces, piece)
			}
		}
	}
	return append(pieces, files...)
}

func (k *Checker) matchesTool(veto *steer.Order) bool {
	return k.Blocks(&steer.Order{To: veto.To, Tools: veto.Tools})
}

// IsOnly reports whether all that a standing veto matches of the call is one given command, once.
func (k *Checker) IsOnly(veto *steer.Order, command string) bool {
	if strings.TrimSpace(k.call.Command) == strings.TrimSpace(command) {
		return true
	}
	// The command is read where the call starts, from which the call may first go to the veto's repository.
	given, anywhere := k.call, *veto
	given.Command, given.Paths, anywhere.To.Repo = command, nil, ""
	pieces := k.Pieces(veto)
	return len(pieces) > 0 && !k.matchesTool(veto) && slices.EqualFunc(pieces, NewChecker(given).Pieces(&anywhere), func(a, b Piece) bool {
		return a.Program != "" && b.Program != "" && a.InLoop == b.InLoop && a.of.runsAs(b.of) &&
			slices.Equal(a.Variables, b.Variables) && slices.Equal(a.Through, b.Through)
	})
}

// inputFiles returns the names of the files in a command's input, without their folders, which a cd before it would change.
func (c *command) inputFiles() (names []string) {
	for _, file := range c.input.files {
		if file != os.DevNull {
			names = append(names, filepath.Base(file))
		}
	}
	return names
}

// runsAs reports whether a command has the words and the input of a given one, as does each that starts the given one.
// It may be started by more, such as timeout.
func (c *command) runsAs(given *command) bool {
	isSame := func(a, b *command) bool {
		return slices.Equal(a.Words, b.Words) && a.input.text == b.input.text && slices.Equal(a.inputFiles(), b.inputFiles())
	}
	for ; given != nil; c, given = c.parent, given.parent {
		if c == nil || !isSame(c, given) || !slices.EqualFunc(c.input.from, given.input.from, isSame) {
			return false
		}
	}
	return true
}
