package match

import (
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// maxAlternatives bounds what one pattern's braces may spell out.
const maxAlternatives = 256

func glob(pattern, name string) bool {
	return slices.ContainsFunc(alternatives(pattern), func(plain string) bool {
		ok, err := doublestar.Match(plain, name)
		return ok && err == nil
	})
}

// alternatives returns the distinct patterns that braces spell out, or nil if they
// are too many. doublestar would try each way, and a few bytes of {,} have billions.
func alternatives(pattern string) []string {
	if !strings.Contains(pattern, "{") {
		return []string{pattern}
	}
	spelt, _ := spell(pattern, false)
	return spelt
}

// spell reads up to the end of the pattern, or inside braces up to the end of one choice.
func spell(pattern string, inside bool) (spelt []string, rest string) {
	spelt = []string{""}
	for pattern != "" && (!inside || pattern[0] != ',' && pattern[0] != '}') {
		var next []string
		if pattern[0] != '{' {
			n := plainLength(pattern)
			next, pattern = []string{pattern[:n]}, pattern[n:]
		} else {
			for pattern != "" && pattern[0] != '}' {
				var choice []string
				if choice, pattern = spell(pattern[1:], true); choice == nil {
					return nil, ""
				}
				next = append(next, choice...)
			}
			pattern = strings.TrimPrefix(pattern, "}")
		}
		var longer []string
		for _, head := range spelt {
			for _, tail := range next {
				longer = append(longer, head+tail)
			}
		}
		slices.Sort(longer)
		if spelt = slices.Compact(longer); len(spelt) > maxAlternatives {
			return nil, ""
		}
	}
	return spelt, pattern
}

// plainLength returns the length of the text before the next brace or comma that counts, which is at least 1.
func plainLength(pattern string) int {
	inClass := false
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case c == '\\':
			i++
		case c == '[' || c == ']':
			inClass = c == '['
		case i > 0 && !inClass && (c == '{' || c == '}' || c == ','):
			return i
		}
	}
	return len(pattern)
}
