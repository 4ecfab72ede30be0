package harness

import (
	"path/filepath"
	"slices"
	"strings"
	"sync"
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

// A Program is what the hook, the brake and the search for unguarded agents know of one harness.
type Program struct {
	Name string
	// adapter is nil if meshd's plugin speaks the generic protocol for it.
	adapter adapter
	// longestHold, if set, is when it gives up on a pre-tool hook whatever its settings say, and runs the tool.
	longestHold time.Duration

	// title is another name that its process takes, and script the end of the path of one that it runs itself as.
	title, script string
	// servers, spares and others are the subcommands that have those roles. If fronts are listed, no other is one.
	servers, spares, others, fronts []string
	// hookless are the flags with which it runs no hook.
	hookless []string
	// Silent is how long after its launch its first hook may take, or zero if that waits for a prompt.
	Silent time.Duration
	// KillsAfter, if set, is how long after its start the harness kills a command, suspended or not, unless the
	// model or the settings ask for another limit. With KillsSilent it is counted from the command's last output.
	KillsAfter  time.Duration
	KillsSilent bool
	// EndsTurns is set if meshd can end, or hold, a turn that another tool's hook keeps going.
	EndsTurns bool
	// takesEnd is set if an answer to a stop can end the turn. holdsAt is the phase, if any, at which the hook can wait.
	takesEnd bool
	holdsAt  Phase
	// stopHooks returns the usual files that list hooks for the end of a turn, as patterns.
	stopHooks func(getenv func(string) string, project string) []string

	// mark reads the sign of a command from a process's environment and command line.
	mark func(getenv func(string) string, args []string) Mark
	// ByDescent is set if a mark may name no session that meshd knows. Each of its processes has one at a time.
	ByDescent bool
	// pipesCommands is set if its commands read from a pipe, as every harness's servers and hooks do.
	pipesCommands bool
	// daemons are the arguments of which any shows a server that all the user's sessions share.
	daemons []string
	// NeedsFolder is set if it starts its hooks in the session's folder, and so none once that is gone.
	NeedsFolder bool
	// marksServers is set if its MCP servers have the mark too. Unlike its commands, each leads a process group.
	marksServers bool
	// shell has the variables of which any shows its agent's shell. Without them, the mark does.
	shell []string
}

// programs is the table of harnesses. It is made on demand so that the hook does no work at start-up.
var programs = sync.OnceValue(func() []Program {
	return []Program{
		claudeProgram(), codexProgram(), qwenProgram(), geminiProgram(), copilotProgram(),
		kiloProgram(), openCodeProgram(), piProgram(), gooseProgram(), droidProgram(), kimiProgram(),
	}
})

// Named returns the harness with a name, or the zero Program.
func Named(name string) Program {
	for _, p := range programs() {
		if p.Name == name {
			return p
		}
	}
	return Program{}
}

// Identify says which harness a command line runs, and as what.
func Identify(args []string) (Program, Role) {
	name, rest := invoked(args)
	script := ""
	if at := len(args) - len(rest) - 1; at > 0 {
		script = args[at]
	}
	args = rest
	all := programs()
	i := slices.IndexFunc(all, func(p Program) bool {
		return name != "" && (p.Name == name || p.title == name) || p.script != "" && strings.HasSuffix(script, p.script)
	})
	if i < 0 {
		return Program{}, Other
	}
	p, sub := all[i], subcommand(args)
	chores := []string{"mcp", "login", "logout", "auth", "update", "upgrade", "doctor", "completion", "help", "version"}
	asks := func(arg string) bool { return arg == "--version" || arg == "--help" || arg == "-h" }
	switch {
	case slices.Contains(p.others, sub), slices.Contains(chores, sub), slices.ContainsFunc(args, asks):
		return p, Other
	case p.fronts != nil && !slices.Contains(p.fronts, sub):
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
			return withoutUserSettings
		case flag == "--settings" && gjson.Get(value, "disableAllHooks").Bool():
			return "disableAllHooks in " + flag
		case flag == "--disable" && value == "hooks", strings.HasSuffix(strings.ReplaceAll(arg, " ", ""), "features.hooks=false"):
			return "hooks switched off"
		}
	}
	return ""
}

const withoutUserSettings = "--setting-sources without user"

// SparesOneRun reports whether a hookless flag leaves alone a hook that the command line brings.
func (p Program) SparesOneRun(flag string) bool { return flag == withoutUserSettings || p.Name == "pi" }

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
