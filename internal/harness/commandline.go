package harness

import (
	"path/filepath"
	"slices"
	"strings"
)

// Identify says which of the programs a command line runs, and as what.
func Identify(all []Program, args []string) (Program, Role) {
	name, rest := invoked(args)
	script := ""
	if at := len(args) - len(rest) - 1; at > 0 {
		script = args[at]
	}
	for i := range all {
		p := &all[i]
		named := name != "" && (p.Name == name || p.ProcessName == name)
		if !p.Editor && (named || p.Script != "" && strings.HasSuffix(script, p.Script)) {
			return *p, p.roleWith(rest)
		}
	}
	return Program{}, Other
}

func (p Program) roleWith(args []string) Role {
	sub := subcommand(args)
	chores := []string{"mcp", "login", "logout", "auth", "update", "upgrade", "doctor", "completion", "help", "version"}
	asks := func(arg string) bool { return arg == "--version" || arg == "--help" || arg == "-h" }
	switch {
	case slices.Contains(p.Others, sub), slices.Contains(chores, sub), slices.ContainsFunc(args, asks):
		return Other
	case p.Fronts != nil && !slices.Contains(p.Fronts, sub):
		return Other
	case slices.Contains(p.Servers, sub) && slices.Contains(args, "daemon"):
		return Other
	case slices.Contains(p.Servers, sub):
		return Server
	case slices.Contains(p.Spares, sub):
		return Spare
	}
	return Front
}

// HooklessFlag returns the flag on a command line that keeps the program from running meshd's hook, or "".
func (p Program) HooklessFlag(args []string) string {
	for n, arg := range args {
		if slices.Contains(p.Hookless, arg) {
			return arg
		}
		if p.HooksOff == nil {
			continue
		}
		flag, value, joined := strings.Cut(arg, "=")
		if !joined && n+1 < len(args) {
			value = args[n+1]
		}
		if name := p.HooksOff(arg, flag, value); name != "" {
			return name
		}
	}
	return ""
}

// SparesOneRun reports whether a hookless flag leaves alone a hook that the command line brings.
func (p Program) SparesOneRun(flag string) bool { return slices.Contains(p.OneRunSurvives, flag) }

// Arguments returns the part of a command line that follows its program, or an interpreter's script.
func Arguments(args []string) []string {
	_, rest := invoked(args)
	return rest
}

// invoked returns the name of the program that a command line runs, which for
// an interpreter is its script's, and the arguments after it.
func invoked(args []string) (name string, rest []string) {
	base := func(path string) string {
		name, _, _ := strings.Cut(filepath.Base(path), ".")
		return strings.TrimPrefix(name, "-") // as a login shell has it
	}
	if len(args) == 1 { // A program that sets its title may leave it all in one.
		if words := strings.Fields(args[0]); len(words) > 1 && !strings.Contains(words[0], "/") {
			args = words
		}
	}
	if len(args) == 0 {
		return "", nil
	}
	name, rest = base(args[0]), args[1:]
	if !IsShell(name) && !slices.Contains([]string{"node", "nodejs", "bun", "python", "python3"}, name) {
		return name, rest
	}
	for i, arg := range rest {
		switch {
		case !strings.HasPrefix(arg, "-"):
			return base(arg), rest[i+1:]
		case !strings.HasPrefix(arg, "--") && strings.ContainsAny(arg, "ce"): // The script is given as text.
			return name, rest
		}
	}
	return name, rest
}

// subcommand returns the first argument that is neither a flag nor, by its looks, a flag's value.
func subcommand(args []string) string {
	for _, arg := range args {
		if arg == "-p" || arg == "-i" || arg == "--prompt" || arg == "--print" {
			break // What follows may be a prompt of one word.
		}
		if !strings.HasPrefix(arg, "-") && !strings.ContainsAny(arg, "=/") {
			return arg
		}
	}
	return ""
}

// IsShell reports whether a program's name is a shell's.
func IsShell(name string) bool {
	return slices.Contains([]string{"sh", "bash", "dash", "zsh", "ash", "ksh", "fish", "busybox"}, name)
}
