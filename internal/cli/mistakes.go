package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"meshd/internal/client"
	"meshd/steer"
)

// unquotedPattern refuses a pattern that the shell has split, as in --command git push.
// Typed is the whole command line, and args its arguments, or nil if a flag could not be read.
func unquotedPattern(typed, args []string) error {
	for i, word := range typed {
		pattern, joined := strings.CutPrefix(word, "--command=")
		rest := typed[i+1:]
		if !joined && word == "--command" && len(rest) > 0 {
			pattern, rest = rest[0], rest[1:]
		} else if !joined {
			continue
		}
		meant := []string{pattern}
		for _, next := range rest {
			isOwnFlag := strings.HasPrefix(next, "-") && (args != nil || slices.Contains([]string{"--command", "--path", "--tool", "--for", "--until", "--ask", "--rule", "--json"}, next))
			// Right after a pattern, --force is more likely the pattern's than meshd's.
			if isOwnFlag && next != "--force" || strings.Contains(next, " ") || len(args) > 0 && next == args[0] {
				break
			}
			meant = append(meant, next)
		}
		// After a pattern that is plainly whole, one word is the text.
		whole := strings.ContainsAny(pattern, " *") && len(args) <= 2 && !slices.Contains(meant[1:], "--force")
		if len(meant) > 1 && !whole {
			return fmt.Errorf("the pattern is not in quotes, so it would be only %q\nhint: write --command '%s', and put the text before it", pattern, strings.Join(meant, " "))
		}
	}
	return nil
}

// secondAddress returns an address that stands where the text should, as in "pause ben cy".
func secondAddress(ctx context.Context, c *client.Client, kind steer.Kind, text []string) string {
	var addresses []string
	rest := slices.DeleteFunc(slices.Clone(text), func(word string) bool { return word == "and" || word == "," })
	for len(rest) > 0 && c.IsAddress(ctx, strings.Trim(rest[0], ", ")) {
		addresses, rest = append(addresses, strings.Trim(rest[0], ", ")), rest[1:]
	}
	// Unquoted words may well begin with a name, as in "cy is out today" or "all clear".
	sentence := len(rest) > 0 && !strings.Contains(rest[0], " ")
	if len(addresses) == 0 || sentence && (kind.Traits().Shown || len(rest) > 1 || addresses[0] == "all" || addresses[0] == steer.Here) {
		return ""
	}
	return addresses[0]
}
