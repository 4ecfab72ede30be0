package harness

import (
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// A Role is what a harness's process is there for.
type Role int

// The roles.
const (
	// Other is any process that is no agent, such as a harness's updater or MCP server.
	Other Role = iota
	// Front is what a person or a script launched. It runs its sessions itself, or has a server do so.
	Front
	// Server runs the sessions of any number of fronts.
	Server
	// Spare is started ahead of need, and may have a session or not.
	Spare
)

// A Program is what meshd knows of a harness's processes.
type Program struct {
	Name string
	// servers, spares and others are the subcommands that have those roles.
	servers, spares, others []string
	// hookless are the flags with which it runs no hook.
	hookless []string
	// Silent is how long after its launch its first hook may take, or zero if that waits for a prompt.
	Silent time.Duration
}

func programs() []Program {
	return []Program{
		{
			Name: "claude", spares: []string{"bg-spare"}, hookless: []string{"--bare", "--safe-mode"}, Silent: 10 * time.Second,
			others: []string{"daemon", "bg-pty-host", "agents", "attach", "logs", "setup-token", "plugin", "install", "remote-control"},
		},
		{
			Name: "codex", servers: []string{"app-server"},
			others: []string{"mcp-server", "sandbox", "apply", "debug", "features", "cloud", "code-mode-host"},
		},
		{Name: "gemini", others: []string{"extensions", "skills", "hooks"}, Silent: 30 * time.Second},
		// All but the first are those of AWS's program of the same name.
		{Name: "copilot", others: []string{"plugin", "app", "svc", "env", "job", "task", "pipeline", "deploy", "init"}},
		{
			Name: "opencode", servers: []string{"serve", "web"}, hookless: []string{"--pure"},
			others: []string{"models", "stats", "export", "import", "debug", "service"},
		},
	}
}

// Identify says which harness a command line runs, and as what.
func Identify(args []string) (Program, Role) {
	name, args := invoked(args)
	all := programs()
	i := slices.IndexFunc(all, func(p Program) bool { return p.Name == name })
	if i < 0 {
		return Program{}, Other
	}
	p, sub := all[i], subcommand(args)
	chores := []string{"mcp", "login", "logout", "auth", "update", "upgrade", "doctor", "completion", "help", "version"}
	asks := func(arg string) bool { return arg == "--version" || arg == "--help" || arg == "-h" }
	switch {
	case slices.Contains(p.others, sub), slices.Contains(chores, sub), slices.ContainsFunc(args, asks):
		return p, Other
	case slices.Contains(p.servers, sub) && slices.Contains(args, "daemon"):
		return p, Other
	case slices.Contains(p.servers, sub):
		return p, Server
	case slices.Contains(p.spares, sub):
		return p, Spare
	}
	return p, Front
}

// Arguments returns the part of a command line that follows its program, or an interpreter's script.
func Arguments(args []string) []string {
	_, rest := invoked(args)
	return rest
}

// HooklessFlag returns the flag on a command line that keeps the program from running meshd's hook, or "".
func (p Program) HooklessFlag(args []string) string {
	for n, arg := range args {
		flag, value, joined := strings.Cut(arg, "=")
		if !joined && n+1 < len(args) {
			value = args[n+1]
		}
		switch {
		case slices.Contains(p.hookless, arg):
			return arg
		case flag == "--setting-sources" && !strings.Contains(value, "user"):
			return WithoutUserSettings
		case flag == "--settings" && gjson.Get(value, "disableAllHooks").Bool():
			return "disableAllHooks in " + flag
		case flag == "--disable" && value == "hooks", strings.HasSuffix(strings.ReplaceAll(arg, " ", ""), "features.hooks=false"):
			return "hooks switched off"
		}
	}
	return ""
}

// WithoutUserSettings is the one hookless flag that spares a hook which is not in the user's settings.
const WithoutUserSettings = "--setting-sources without user"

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
