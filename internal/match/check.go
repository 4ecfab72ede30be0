package match

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Check refuses a pattern that is malformed or could never match, with the form that was meant.
func (p Patterns) Check() error {
	return cmp.Or(checkEach("command", p.Commands, checkCommand), checkEach("path", p.Paths, checkPath), checkEach("tool", p.Tools, checkTool))
}

func checkEach(kind string, patterns []string, check func(string) error) error {
	for _, pattern := range patterns {
		if strings.TrimSpace(pattern) == "" {
			return fmt.Errorf("bad %s pattern %q: it is empty", kind, pattern)
		}
		if inner, ok := inBackticks(pattern); ok {
			return fmt.Errorf("bad %s pattern %q: backticks are no part of a pattern\nhint: write --%[1]s '%[3]s'", kind, pattern, inner)
		}
		if err := check(strings.TrimSpace(pattern)); err != nil {
			return fmt.Errorf("bad %s pattern %q: %w", kind, pattern, err)
		}
	}
	return nil
}

// inBackticks returns a pattern that was copied from Markdown without its marks.
func inBackticks(pattern string) (inner string, ok bool) {
	pattern = strings.TrimSpace(pattern)
	inner = strings.Trim(pattern, "`")
	return inner, strings.HasPrefix(pattern, "`") && strings.HasSuffix(pattern, "`")
}

func checkCommand(pattern string) error {
	if err := checkNoRegexp("command", pattern, `(^|\s)[\w-]+\.[*+]|\.[*+][\w-]`, "*"); err != nil {
		return err
	}
	first, rest, _ := strings.Cut(pattern, " ")
	words := strings.Fields(pattern)
	typographic := strings.NewReplacer("—", "--", "–", "--", "“", "", "”", "", "‘", "", "’", "", "\u00a0", " ")
	has := func(expression string) bool { return regexp.MustCompile(expression).MatchString(pattern) }
	switch {
	case pattern[0] == '!':
		return meant("a veto has no exceptions, and ! is no part of a command", strings.TrimLeft(pattern, "! "))
	case first == "$" || first == "%":
		return meant("it starts with a shell's prompt", rest)
	case pattern[0] == '-':
		return fmt.Errorf("it starts with a flag\nhint: put the program first, or for any program write --command '* %s'", pattern)
	case typographic.Replace(pattern) != pattern && !strings.ContainsAny(pattern, `'"`):
		return meant("it has a dash, a quote or a space from a word processor", typographic.Replace(pattern))
	case has(`^(['"])[^'"]+ [^'"]+['"]$`):
		return meant("it is quoted twice", pattern[1:len(pattern)-1])
	case has(`^git push .*\w:$`):
		return meant("it has no branch after the colon", strings.TrimSuffix(pattern, ":"))
	case strings.HasPrefix(first, "mcp__"):
		return fmt.Errorf("it is a tool's name\nhint: write --tool '%s'", pattern)
	case len(words) == 1 && strings.HasSuffix(pattern, "/"):
		return fmt.Errorf("it is a folder\nhint: write --path '%s' for writes to it, or --command '%s*' for the programs in it", pattern, pattern)
	case has(`^[^'"]* (\.\.\.|…|\[[a-zA-Z.]{4,}\]|<\w+>)( |$)`):
		return meant("it has a placeholder", regexp.MustCompile(`\.\.\.|…|\[[a-zA-Z.]{4,}\]|<\w+>`).ReplaceAllString(pattern, "*"))
	case statementPattern(pattern) != nil:
	case has(`^[^'"]*\w, +\w[^'"]*$`):
		return meant("it names several commands", regexp.MustCompile(`, +`).Split(pattern, -1)...)
	case has(`^[^'"$]*\{[^'"{}]*,[^'"{}]*\}[^'"]*$`):
		var each []string
		spellBraces(pattern, &each)
		return meant("it names several commands", each...)
	}
	_, err := parseCommandPattern(pattern)
	return err
}

// meant returns a refusal that gives the patterns which would do what was meant.
func meant(why string, patterns ...string) error {
	return fmt.Errorf("%s\nhint: write --command '%s'", why, strings.Join(patterns, "' --command '"))
}

func checkPath(pattern string) error {
	switch {
	case strings.HasPrefix(pattern, "~/"):
		return errors.New("~ is not expanded\nhint: give a path from the root of the repository, or an absolute one")
	case regexp.MustCompile(`^\$\{?[A-Z_]+\}?/`).MatchString(pattern):
		return errors.New("a variable is not expanded\nhint: give a path from the root of the repository, or an absolute one")
	case strings.HasPrefix(path.Clean(pattern)+"/", "../"):
		return errors.New("it leads out of the repository\nhint: give a path from the root of the repository, or an absolute one")
	case regexp.MustCompile(`^(".*"|'.*')$`).MatchString(pattern):
		return fmt.Errorf("it is quoted twice\nhint: write --path '%s'", pattern[1:len(pattern)-1])
	case strings.Contains(pattern, ",") && !strings.ContainsAny(pattern, `{[\`):
		each := strings.Join(regexp.MustCompile(`\s*,\s*`).Split(strings.Trim(pattern, ", "), -1), "' --path '")
		return fmt.Errorf("it names several paths\nhint: write --path '%s', or \\, for a comma in a name", each)
	case strings.HasPrefix(pattern, "!"):
		return errors.New("a veto has no exceptions\nhint: name what is to be blocked")
	case regexp.MustCompile(`\w\\[\w*]`).MatchString(pattern) && !strings.Contains(pattern, "/"):
		return fmt.Errorf("a backslash only escapes\nhint: write --path '%s'", strings.ReplaceAll(pattern, `\`, "/"))
	}
	return cmp.Or(checkNoRegexp("path", pattern, `^\.\*[\w/\\]|\.\+|\|`, "**"), checkGlob(pattern))
}

func checkTool(pattern string) error {
	if inner, ok := strings.CutPrefix(pattern, "Bash("); ok {
		return fmt.Errorf("it is a command's pattern\nhint: write --command '%s'", strings.TrimSuffix(inner, ")"))
	}
	if strings.Contains(pattern, ",") && !strings.Contains(pattern, "{") {
		return fmt.Errorf("it names several tools\nhint: write --tool '%s'", strings.Join(strings.Fields(strings.ReplaceAll(pattern, ",", " ")), "' --tool '"))
	}
	return cmp.Or(checkNoRegexp("tool", pattern, `\.[*+]|\|`, "*"), checkGlob(pattern))
}

// checkNoRegexp refuses a pattern that has the common signs of a regular expression, or those given.
func checkNoRegexp(flag, pattern, signs, anything string) error {
	if !regexp.MustCompile(`^\^|[^\s]\$$|\\[sbdwS.]|\([^()]*\|[^()]*\)|\w\|\w|` + signs).MatchString(pattern) {
		return nil
	}
	plain := regexp.MustCompile(`^\^|\$$|\\b`).ReplaceAllString(pattern, "")
	plain = regexp.MustCompile(`\\s[+*]?`).ReplaceAllString(plain, " ")
	plain = regexp.MustCompile(`(\.|\\[dwS])[*+]`).ReplaceAllString(plain, anything)
	plain = strings.NewReplacer(`**\.`, "**/*.", `\.`, ".").Replace(plain)
	before, choices, after := "", plain, ""
	if group := regexp.MustCompile(`^(.*)\((.*\|.*)\)(.*)$`).FindStringSubmatch(plain); group != nil {
		before, choices, after = group[1], group[2], group[3]
	}
	var flags []string
	for choice := range strings.SplitSeq(choices, "|") {
		flags = append(flags, fmt.Sprintf("--%s '%s'", flag, strings.TrimSpace(before+choice+after)))
	}
	return fmt.Errorf("it is a regular expression, and would match nothing\nhint: write %s", strings.Join(flags, " "))
}

func checkGlob(pattern string) error {
	if !doublestar.ValidatePattern(pattern) {
		return errors.New("a bracket, brace or backslash is left open")
	}
	if alternatives(pattern) == nil {
		return fmt.Errorf("its braces spell out more than %d patterns", maxAlternatives)
	}
	return nil
}
