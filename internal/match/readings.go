package match

import (
	"os"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A variable outside quotes may be several words or none, and one that a branch sets may still have its earlier value.
// So a command with such a variable is read again in each of those ways. That waits until the rest
// of the call has been walked, and has only what is left of its bounds.

// A reading is one more way in which a command may run.
type reading struct {
	words []string
	at    scope
}

// noteReadings keeps the further readings of a command, which has some words as it was typed.
func (w *walker) noteReadings(src string, cmd syntax.Command, typed []string, at scope) {
	call, ok := cmd.(*syntax.CallExpr)
	if !ok || !slices.ContainsFunc(typed, func(word string) bool { return strings.Contains(word, "$") }) {
		return
	}
	if at.typed == nil {
		at.typed = new(at.part(typed))
	}
	for reverted := false; w.reread <= maxScript; reverted = true {
		if words, size := at.variables.split(src, call.Args); reverted || !slices.Equal(words, typed) {
			w.readings, w.reread = append(w.readings, reading{words, at}), w.reread+max(size, minParsed)
		}
		if !at.revert(typed) {
			return
		}
	}
}

// readFurther walks the further readings, and those that they lead to.
func (w *walker) readFurther() {
	for i := 0; i < len(w.readings); i++ {
		w.command(w.readings[i].words, new(w.readings[i].at))
	}
}

// split returns a command's words with its arrays spelt out, and the variables that are not one word each.
// It also returns their size, and stops once that is too great.
func (v *variable) split(src string, args []*syntax.Word) (words []string, size int) {
	for _, arg := range args {
		spelt := unbraced(src, arg)
		if name, ok := strings.CutSuffix(strings.TrimPrefix(spelt[0], "${"), "[@]}"); ok && v.find(name) != nil {
			spelt = v.find(name).items
		} else if p, ok := arg.Parts[0].(*syntax.ParamExp); ok && len(arg.Parts) == 1 && p.Param != nil {
			// What cannot be told may be nothing, as with $SUDO or ${DRY:+echo} in front of a program.
			if value := v.fill(spelt[0]); strings.HasPrefix(value, "$") && len(words) == 0 && likelyProgram(value) == value {
				spelt = nil
			} else if fields := strings.Fields(value); len(fields) != 1 && !strings.Contains(value, "$(") {
				spelt = fields
			}
		}
		words = append(words, spelt...)
		if size += len(strings.Join(spelt, " ")) + 1; size > maxScript {
			break
		}
	}
	return words, size
}

// branch walks what may not run.
func (at *scope) branch(walk func()) {
	before := at.variables
	walk()
	for v := at.variables; v != nil && v != before; v = v.earlier {
		v.inBranch = true
	}
}

// revert gives the variables of some words the values that they had before a branch, and reports whether any had another.
// One that had none is taken to be set by some branch, unless it is an option or the program.
func (at *scope) revert(words []string) (reverted bool) {
	present := at.variables
	for i, word := range words {
		os.Expand(word, func(reference string) string {
			switch v := present.find(reference[:strings.IndexAny(reference+":", ":[")]); {
			case v == nil || !v.inBranch:
			case v.replaces != nil:
				at.push(new(*v.replaces))
			case i == 0 || strings.HasPrefix(v.value, "-") || strings.HasPrefix(nth(v.items, 0), "-"):
				at.push(&variable{name: v.name, value: unknown})
			}
			return ""
		})
	}
	return at.variables != present
}
