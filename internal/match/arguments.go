package match

import (
	"slices"
	"strconv"
	"strings"
)

// maxNumbered is how many arguments are followed by their numbers.
const maxNumbered = 9

// bind makes some words the arguments of a script or a function.
func (at *scope) bind(words []string) {
	caller := *at
	at.arguments = make([]string, len(words))
	at.given = at.arguments
	if at.variables.find("@") != nil {
		at.push(&variable{name: "@", value: unknown})
	}
	// An argument that is missing is known to be empty only if none before it can be several words.
	certain := true
	for i := range max(len(words), maxNumbered) {
		value, sure := caller.sureValue(nth(words, i))
		if certain = certain && sure; i < len(words) {
			at.arguments[i] = value
		}
		if i < maxNumbered {
			at.push(&variable{name: strconv.Itoa(i + 1), value: value, sure: certain})
		}
	}
}

// setArguments follows set --, which is often in a branch. So "$@" stays what it was, and the words are a further [reading] of it.
// Where there were no arguments, the words are taken for their default.
func (at *scope) setArguments(words []string) {
	arguments, given := at.arguments, at.given
	if len(arguments) == 0 {
		at.bind(words)
	}
	at.arguments, at.given = arguments, given
	if strings.HasSuffix(nth(words, 0), "[@]}") {
		words = given // A loop over the options has most likely put the others into that array.
	}
	at.push(&variable{name: "@", value: unknown, items: words, replaces: at.variables.find("@")})
}

// doubtArguments is for a loop or a shift, after which an argument may have another number.
func (at *scope) doubtArguments() {
	for i := range maxNumbered {
		if v := at.variables.find(strconv.Itoa(i + 1)); v != nil && v.sure {
			at.push(&variable{name: v.name, value: v.value})
		}
	}
}

// firstArgument returns the index at which a word's arguments begin: 0 for "$@", 1 for "${@:2}", and -1 for any other word.
func firstArgument(word string) int {
	if word == "$@" || word == "${@}" || word == "$*" {
		return 0
	}
	if rest, isSlice := strings.CutPrefix(word, "${@:"); isSlice {
		n, _ := strconv.Atoi(strings.Trim(rest, " }"))
		return max(n, 0) - 1
	}
	return -1
}

// withArguments returns some words with the arguments in the place of "$@".
func (at *scope) withArguments(words []string) []string {
	i := slices.IndexFunc(words, func(word string) bool { return firstArgument(word) >= 0 })
	if i < 0 || at.arguments == nil {
		return words
	}
	arguments := slices.Clone(at.arguments)
	for n := range min(len(arguments), maxNumbered) {
		if v := at.variables.find(strconv.Itoa(n + 1)); v != nil && !v.sure && !strings.Contains(v.value, "$") {
			arguments[n] = "$" + v.name // So that it stays in doubt.
		}
	}
	return slices.Concat(words[:i], after(arguments, firstArgument(words[i])), words[i+1:])
}
