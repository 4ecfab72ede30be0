package match

import (
	"slices"
	"strings"

	"meshd/internal/match/programs"
)

// addLowered adds the reading of a pattern without the capitals that its author cannot have meant.
// The pattern also stands as it was typed.
func (p *commandPattern) addLowered(program string, words []string, outer shape, depth int) {
	lower := strings.ToLower(program)
	if lower == program && !slices.ContainsFunc(words, hasCapitals) {
		return
	}
	if lower != program && !isKnown(plainName(strings.TrimSuffix(lower, "*"))) {
		outer.capitalised = program
	}
	readings := [][]string{lowerKeywords(lower, words)}
	// In "Git Push Origin Main" every word has a capital, so none says how a name is spelt.
	if lower != program && !slices.ContainsFunc(words, beginsSmall) {
		readings = append(readings, lowerAll(words, false))
		if program == strings.ToUpper(program) {
			readings = append(readings, lowerAll(words, true))
		}
	}
	for _, reading := range slices.CompactFunc(readings, slices.Equal) {
		if lower != program || !slices.Equal(reading, words) {
			p.add(append([]string{lower}, reading...), outer, depth)
		}
	}
}

// hasCapitals leaves out short options, in which a capital is another option.
func hasCapitals(word string) bool { return !isShort(word) && word != strings.ToLower(word) }

func isShort(word string) bool { return strings.HasPrefix(word, "-") && !strings.HasPrefix(word, "--") }

func beginsSmall(word string) bool { return word != "" && 'a' <= word[0] && word[0] <= 'z' }

func lowerAll(words []string, shortOptions bool) []string {
	lowered := slices.Clone(words)
	for i, word := range words {
		if shortOptions || !isShort(word) {
			lowered[i] = strings.ToLower(word)
		}
	}
	return lowered
}

// lowerKeywords lowers a known program's subcommands, and the names of its long options.
func lowerKeywords(program string, words []string) []string {
	lowered := slices.Clone(words)
	for i, word := range words {
		if !hasCapitals(word) {
			continue
		}
		before := invocation{ofPattern: true}
		if before.read(program, lowered[:i]); !before.known || before.dashes || before.handedAt < i {
			break
		}
		if name, _, _ := strings.Cut(word, "="); strings.HasPrefix(name, "--") {
			lowered[i] = strings.ToLower(name) + word[len(name):]
		} else if lower := strings.ToLower(word); before.takesSubcommand(strings.TrimSuffix(strings.TrimSuffix(lower, "*"), ":")) {
			lowered[i] = lower
		}
	}
	return lowered
}

// takesSubcommand reports whether a word would be a subcommand, if it came next. The table has
// few of a program's subcommands, so any word is one where the program takes no file, name or command.
func (in *invocation) takesSubcommand(word string) bool {
	if n := len(in.args); in.settled || n > 0 && in.args[n-1].kind == option && !in.args[n-1].valued && in.takesValue(&in.args[n-1]) {
		return false
	}
	_, listed := usual(in.Aliases, word)
	if _, known := programs.Lookup(in.key + " " + word); listed || known {
		return true
	}
	takesNames := in.Runs != 0 || in.Writes != 0 || in.Code != 0 || in.Prints != 0 || in.AnyOrder || in.Default != ""
	return !takesNames && (in.key == in.name || in.Aliases != "")
}

// meansLowered reports whether a pattern's program, which has capitals and is not in the table, means a command's.
// A file's name goes by its disk. Another name does too, if there is a program that is spelt as in the pattern.
func (d *disk) meansLowered(program string, c *command) bool {
	return d.findsInAnyCase(c) || c.folder == "" && !strings.ContainsAny(program, "./") && len(d.holdersOf(program)) == 0
}
