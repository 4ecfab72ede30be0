package match

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"meshd/internal/match/programs"
)

// Explain says how each pattern is understood.
func (p Patterns) Explain() (lines []string) {
	add := func(flag, pattern, meaning string) {
		lines = append(lines, fmt.Sprintf("--%s '%s' blocks %s", flag, strings.TrimSpace(pattern), meaning))
	}
	for _, given := range p.Commands {
		if parsed, err := parseCommandPattern(given); err == nil && len(parsed) > 0 {
			add("command", given, parsed[0].explain())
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

func (s *shape) explain() string {
	if s.text != "" {
		return "a command whose text is like " + s.text
	}
	var operands, options []string
	for args := range s.readings {
		for _, a := range args {
			switch {
			case a.kind != option:
				operands = append(operands, a.text)
			case a.valued:
				options = append(options, a.text+" "+a.value)
			case !slices.Contains(options, a.text):
				options = append(options, a.text)
			}
		}
		break
	}
	text := "the program " + s.name
	switch {
	case s.name == programs.PackageScript:
		text, operands = "the package script "+nth(operands, 0)+", by any package manager", after(operands, 1)
	case s.name == "*" && s.statement != "":
		text = "any database client"
	case s.pushes != nil:
		var refs []string
		for _, args := range s.pushes {
			reading := form{args: args}
			refs = append(refs, nth(reading.texts(operand), 1))
		}
		text, operands = "a push to "+operands[len(operands)-2]+" that changes "+strings.Join(refs, " and ")+" there", nil
	}
	if len(operands) > 0 {
		text += ", followed by " + strings.Join(operands, " ")
	}
	if len(options) > 0 {
		text += ", with " + strings.Join(options, " and ") + " anywhere"
	}
	if s.within != nil {
		text += ", when " + strings.Join(slices.Concat([]string{s.within.name}, s.within.texts(subcommand), s.within.texts(operand)), " ") + " starts it"
	}
	if s.statement != "" {
		return text + ", when its code has " + strings.ToUpper(strings.Trim(s.statement, "* ")) + " in any letter case"
	}
	return text + ", whatever its other options and arguments"
}
