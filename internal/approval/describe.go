package approval

import (
	"slices"
	"strings"
	"unicode"

	"meshd/internal/match"
)

// shortestValue is the length from which a variable's value is looked for in the words. A shorter one is in too many by chance.
const shortestValue = 4

// Describe returns the masked text of what a veto matches of a call, and the same with nothing but the programs.
func Describe(pieces []match.Piece) (commands, programs string) {
	var texts, names []string
	for _, p := range pieces {
		text := mask(wordsOf(p))
		if p.InLoop {
			text = "(in a loop) " + text
		}
		if p.Source != "" {
			text += " (in " + mask([]string{p.Source}) + ")"
		}
		if len(p.Through) > 0 {
			text += " (through " + p.Through[0] + ")"
		}
		if texts = append(texts, text); len(texts) > MaxCommand/len("; ") {
			break
		}
		if p.Program != "" && !slices.Contains(names, p.Program) {
			names = append(names, p.Program)
		}
	}
	return Cut(strings.Join(texts, "; ")), Cut(mask(names))
}

// wordsOf returns a piece's words after its variables, and then its input. Reading the call may have put a variable's value into a word, so that is taken out again.
func wordsOf(p match.Piece) []string {
	var variables []string
	words := slices.Clone(p.Words)
	for _, file := range p.InputFiles {
		words = append(words, "<", file)
	}
	if p.Statements != "" {
		words = append(words, "<<<", p.Statements)
	}
	for _, v := range p.Variables {
		name, value, _ := strings.Cut(v, "=")
		if name == "" || name == "@" || unicode.IsDigit(rune(name[0])) {
			continue // It is an argument.
		}
		if p.Source == "" {
			variables = append(variables, name+"="+hidden)
		}
		for i := 1; i < len(words) && len(value) >= shortestValue; i++ {
			words[i] = strings.ReplaceAll(words[i], value, hidden)
		}
	}
	return append(variables, words...)
}
