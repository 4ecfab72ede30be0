package match

import (
	"slices"
	"strings"
)

// runs returns what a program goes on to run: commands, or shell text.
func runs(program string, args []string, stdin string) (commands [][]string, script string) {
	switch program {
	case "sh", "bash", "zsh", "dash", "ksh", "ash", "fish":
		return nil, shellScript(args, stdin)
	case "eval":
		return nil, strings.Join(options{}.skip(args), " ")
	case "watch":
		return nil, strings.Join(options{valued: "nq", long: "interval equexit"}.skip(args), " ")
	case "find":
		return findActions(args), ""
	case "git":
		// Agents write "git -C dir push" to avoid a cd, and it is a push all the same.
		if rest := (options{valued: "Cc", long: "git-dir work-tree namespace config-env"}).skip(args); len(rest) < len(args) {
			return [][]string{append([]string{"git"}, rest...)}, ""
		}
	case "env":
		if i := slices.IndexFunc(args, isSplitString); i >= 0 && !slices.ContainsFunc(args[:i], isProgram) {
			return nil, "env " + strings.Join(args[i+1:], " ")
		}
	case "command":
		if len(args) > 0 && (args[0] == "-v" || args[0] == "-V") {
			return nil, "" // only looks the name up
		}
	}
	o, ok := wrapperOptions(program)
	if !ok {
		return nil, ""
	}
	rest := o.skip(args)
	for len(rest) > 0 && isAssignment(rest[0]) {
		rest = rest[1:]
	}
	return [][]string{rest}, ""
}

func isSplitString(arg string) bool { return arg == "-S" || arg == "--split-string" }

func isProgram(arg string) bool { return !strings.HasPrefix(arg, "-") && !isAssignment(arg) }

// options describes what stands between a program and the command it runs.
type options struct {
	valued   string // the letters of the short options that take a value
	long     string // the long options that take a value, a space apart
	operands int    // the words between the options and the command
}

func wrapperOptions(program string) (options, bool) {
	switch program {
	case "sudo":
		return options{valued: "CDghpRrTtUu", long: "close-from chdir group host prompt chroot role command-timeout type other-user user"}, true
	case "doas":
		return options{valued: "Cu"}, true
	case "env":
		return options{valued: "aCPu", long: "argv0 chdir unset"}, true
	case "exec":
		return options{valued: "a"}, true
	case "time":
		return options{valued: "fo", long: "format output"}, true
	case "timeout", "gtimeout":
		return options{valued: "ks", long: "kill-after signal", operands: 1}, true
	case "nice":
		return options{valued: "n", long: "adjustment"}, true
	case "ionice":
		return options{valued: "cn", long: "class classdata"}, true
	case "stdbuf":
		return options{valued: "eio", long: "error input output"}, true
	case "xargs":
		return options{valued: "adEIJLnPRSs", long: "arg-file delimiter max-args max-procs max-chars process-slot-var"}, true
	case "flock":
		return options{valued: "Ew", long: "conflict-exit-code timeout wait", operands: 1}, true
	case "caffeinate":
		return options{valued: "tw"}, true
	case "command", "builtin", "nohup", "setsid", "busybox":
		return options{}, true
	}
	return options{}, false
}

// skip returns the words that follow the options and operands.
func (o options) skip(args []string) []string {
	for len(args) > 0 && strings.HasPrefix(args[0], "-") {
		option := args[0]
		args = args[1:]
		if option == "--" {
			break
		}
		if len(args) > 0 && o.takesNextWord(option) {
			args = args[1:]
		}
	}
	return args[min(o.operands, len(args)):]
}

func (o options) takesNextWord(option string) bool {
	if name, ok := strings.CutPrefix(option, "--"); ok {
		return slices.Contains(strings.Fields(o.long), name)
	}
	// In a cluster, the first letter that takes a value takes the rest as it.
	return strings.IndexAny(option, o.valued) == len(option)-1
}

// shellScript returns the text that a shell runs when given these arguments,
// which is none if they name a file.
func shellScript(args []string, stdin string) string {
	var inline, fromStdin bool
	o := options{valued: "oO", long: "rcfile init-file"}
	for len(args) > 0 && (strings.HasPrefix(args[0], "-") || strings.HasPrefix(args[0], "+")) {
		option := args[0]
		args = args[1:]
		if !strings.HasPrefix(option, "--") {
			inline = inline || strings.Contains(option, "c")
			fromStdin = fromStdin || strings.Contains(option, "s")
		}
		if len(args) > 0 && o.takesNextWord(option) {
			args = args[1:]
		}
	}
	switch {
	case inline && len(args) > 0:
		return args[0]
	case fromStdin || len(args) == 0:
		return stdin
	}
	return ""
}

// findActions returns the commands in find's -exec actions and the like.
func findActions(args []string) (commands [][]string) {
	start := -1
	for i, arg := range args {
		switch {
		case start < 0 && (arg == "-exec" || arg == "-execdir" || arg == "-ok" || arg == "-okdir"):
			start = i + 1
		case start >= 0 && (arg == ";" || arg == "+"):
			commands = append(commands, args[start:i])
			start = -1
		}
	}
	return commands
}
