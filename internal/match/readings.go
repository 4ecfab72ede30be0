package match

import (
	"cmp"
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
// Its variables go back to earlier values all together, and then each alone.
func (w *walker) noteReadings(src string, cmd syntax.Command, typed []string, at scope) {
	call, ok := cmd.(*syntax.CallExpr)
	if !ok || w.reread > maxScript || !slices.ContainsFunc(typed, func(word string) bool { return strings.Contains(word, "$") }) {
		return
	}
	if at.typed == nil {
		at.typed = new(at.part(typed))
	}
	note := func(at scope, reverted bool) {
		if words, size := at.variables.split(src, call.Args); reverted || !slices.Equal(words, typed) {
			w.readings, w.reread = append(w.readings, reading{words, at}), w.reread+max(size, minParsed)
		}
	}
	goBack := func(at scope, names ...string) {
		for w.reread <= maxScript && at.revert(names, typed[0]) {
			note(at, true)
		}
	}
	note(at, false)
	names := at.variables.inBranches(typed...)
	goBack(at, names...)
	for i := 0; i < len(names) && len(names) > 1; i++ {
		goBack(at, names[i])
	}
}

// readFurther walks the further readings, and those that they lead to.
func (w *walker) readFurther() {
	for i := 0; i < len(w.readings); i++ {
		w.command(w.readings[i].words, new(w.readings[i].at))
	}
}

// split returns a command's words as [variable.fields] has them, and their size. It stops once that is too great.
func (v *variable) split(src string, args []*syntax.Word) (words []string, size int) {
	for i, arg := range args {
		spelt := v.fields(src, arg)
		followsProgram := len(words) == 1 || len(words) > 1 && isKnown(words[len(words)-1])
		switch p := loneVariable(arg); {
		case p == nil:
		case len(words) == 0:
			spelt = v.asProgram(p, spelt)
		case followsProgram && i+1 < len(args) && strings.HasPrefix(v.fill(nth(spelt, 0)), "$"):
			spelt = nil // It may be options, before the subcommand.
		}
		words = append(words, spelt...)
		if size += len(strings.Join(spelt, " ")) + 1; size > maxScript {
			break
		}
	}
	return words, size
}

// loneVariable returns the variable that is the whole of a word, outside quotes, or nil.
func loneVariable(word *syntax.Word) *syntax.ParamExp {
	if p, ok := word.Parts[0].(*syntax.ParamExp); ok && len(word.Parts) == 1 && p.Param != nil {
		return p
	}
	return nil
}

// fields returns the words that one may stand for: an array's items, a variable's several words or none, or a default.
func (v *variable) fields(src string, word *syntax.Word) []string {
	spelt := unbraced(src, word)
	if name, ok := strings.CutSuffix(strings.TrimPrefix(spelt[0], "${"), "[@]}"); ok && v.find(name) != nil {
		return v.find(name).items
	}
	if set := v.find("@"); set != nil && set.items != nil && firstArgument(spelt[0]) >= 0 {
		return after(set.items, firstArgument(spelt[0]))
	}
	value := v.fill(spelt[0])
	if defaulted := withDefaults(value); defaulted != value && len(spelt) == 1 {
		value, spelt[0] = defaulted, defaulted
	}
	if fields := strings.Fields(value); loneVariable(word) != nil && (len(fields) != 1 || fields[0] != value) && !strings.Contains(value, "$(") {
		return fields
	}
	return spelt
}

// withDefaults puts main in the place of ${BRANCH:-main}.
func withDefaults(text string) string {
	if !strings.Contains(text, ":-") || len(text) > maxPath {
		return text
	}
	return os.Expand(text, func(reference string) string {
		if _, fallback, ok := strings.Cut(reference, ":-"); ok {
			return fallback
		}
		return "${" + reference + "}"
	})
}

// asProgram returns what a variable may be at the start of a command, if it cannot be told:
// the program that it is named after, as $GIT is, or else nothing, as ${DRY:+echo} may be.
func (v *variable) asProgram(p *syntax.ParamExp, spelt []string) []string {
	value := v.fill(nth(spelt, 0))
	set := v.find(p.Param.Value)
	switch name := strings.ToLower(p.Param.Value); {
	case !strings.HasPrefix(value, "$") || likelyProgram(value) != value:
		return spelt
	case set != nil && !set.inBranch && set.value != "" && !strings.Contains(set.value, "$"):
		return spelt
	case p.Exp == nil && isKnown(name):
		return []string{name}
	}
	return nil
}

// inBranches returns the names of those variables in some words that a branch has set.
func (v *variable) inBranches(words ...string) (names []string) {
	for _, word := range words {
		os.Expand(word, func(reference string) string {
			if set := v.find(reference[:strings.IndexAny(reference+":", ":[")]); set != nil && set.inBranch && !slices.Contains(names, set.name) {
				names = append(names, set.name)
			}
			return ""
		})
	}
	return names
}

// revert gives some variables the values that they had before a branch, and reports whether any had another.
// One that was empty is taken to be set by some branch, unless it is an option or in a command's first word.
func (at *scope) revert(names []string, first string) (reverted bool) {
	present := at.variables
	for _, name := range names {
		switch v := present.find(name); {
		case v == nil || !v.inBranch:
		case v.replaces != nil && (v.replaces.value != "" || v.replaces.inBranch):
			at.push(new(*v.replaces))
		case strings.Contains(first, name) || strings.HasPrefix(strings.TrimSpace(cmp.Or(nth(v.items, 0), v.value)), "-"):
			at.push(&variable{name: name})
		}
	}
	return at.variables != present
}
