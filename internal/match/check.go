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
		if err := check(strings.TrimSpace(pattern)); err != nil {
			return fmt.Errorf("bad %s pattern %q: %w", kind, pattern, err)
		}
	}
	return nil
}

func checkCommand(pattern string) error {
	if err := checkNoRegexp("command", pattern, `(^|\s)[\w-]+\.[*+]|\.[*+][\w-]`, "*"); err != nil {
		return err
	}
	_, err := parseCommandPattern(pattern)
	if err == nil && strings.HasPrefix(pattern, "-") {
		return fmt.Errorf("it starts with a flag\nhint: put the program first, or for any program write --command '* %s'", pattern)
	}
	return err
}

func checkPath(pattern string) error {
	switch {
	case strings.HasPrefix(pattern, "~/"):
		return errors.New("~ is not expanded\nhint: give a path from the root of the repository, or an absolute one")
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
	meant := regexp.MustCompile(`^\^|\$$|\\b`).ReplaceAllString(pattern, "")
	meant = regexp.MustCompile(`\\s[+*]?`).ReplaceAllString(meant, " ")
	meant = regexp.MustCompile(`(\.|\\[dwS])[*+]`).ReplaceAllString(meant, anything)
	meant = strings.NewReplacer(`**\.`, "**/*.", `\.`, ".").Replace(meant)
	before, choices, after := "", meant, ""
	if group := regexp.MustCompile(`^(.*)\((.*\|.*)\)(.*)$`).FindStringSubmatch(meant); group != nil {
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

// Explain says how each pattern is understood.
func (p Patterns) Explain() (lines []string) {
	add := func(flag, pattern, meaning string) {
		lines = append(lines, fmt.Sprintf("--%s '%s' blocks %s", flag, strings.TrimSpace(pattern), meaning))
	}
	for _, given := range p.Commands {
		if parsed, err := parseCommandPattern(given); err == nil {
			add("command", given, explainCommand(parsed.forms[0]))
		}
	}
	for _, given := range p.Paths {
		switch parsed := parsePathPattern(given); {
		case path.IsAbs(parsed.glob):
			add("path", given, "writes to that absolute path, and to that path from the root of the repository")
		case parsed.anchored:
			add("path", given, "writes to that path from the root of the repository, and to all under it")
		default:
			add("path", given, "writes to any file or folder of that name, at any depth")
		}
	}
	for _, given := range p.Tools {
		meaning := map[string]string{shellTools: "every tool that runs a command, in any harness", editTools: "every tool that edits a file, in any harness"}
		add("tool", given, cmp.Or(meaning[strings.ToLower(strings.TrimSpace(given))], "the tools of that name, in any letter case"))
	}
	return lines
}

func explainCommand(words []string) string {
	var operands, flags []string
	for _, word := range words[1:] {
		if strings.HasPrefix(word, "-") {
			flags = append(flags, word)
		} else {
			operands = append(operands, word)
		}
	}
	text := "the program " + words[0]
	if len(operands) > 0 {
		text += ", followed by " + strings.Join(operands, " ")
	}
	if len(flags) > 0 {
		text += ", with " + strings.Join(flags, " and ") + " anywhere"
	}
	return text + ", whatever its other options and arguments"
}
