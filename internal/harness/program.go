package harness

import (
	"path/filepath"
	"time"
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
	// Name is what commands and records call it, and Title what a sentence does.
	Name, Title string
	Folders     Folders
	// Editor is set if it is an editor, whose agent's commands cannot be told from its person's. meshd
	// does not look for its processes, and hears of it only because it runs another harness's entries.
	Editor bool

	// Its hooks.

	// Plugin is set if meshd's plugin speaks the generic protocol for it. It then has no Protocol.
	Plugin   bool
	Protocol Protocol
	// LongestHold, if set, is when it gives up on a hook whatever its settings say, and runs the tool.
	LongestHold time.Duration
	// Silent is how long after its launch its first hook may take, or zero if that waits for a prompt.
	Silent time.Duration
	// ReloadsHooks is set if a running session follows changes to its settings.
	ReloadsHooks bool
	// NeedsFolder is set if it starts its hooks in the session's folder, and so none once that is gone.
	NeedsFolder bool
	// Hookless are the flags with which it runs no hook, and HooksOff names a flag that has that effect by its value.
	Hookless []string
	HooksOff func(arg, flag, value string) string
	// OneRunSurvives are those of these that leave alone a hook that the command line brings.
	OneRunSurvives []string

	// Its sessions.

	// OpensAtPrompt is set if a new session's first event is a prompt, and Unprompted if a turn may begin with no event.
	OpensAtPrompt, Unprompted bool
	// UnhookedSubagents is set if no hook runs in a subagent, and SubagentsStopUnmarked if one's stop looks like its session's.
	UnhookedSubagents, SubagentsStopUnmarked bool
	// HidesBlockedStops is set if a stop does not say whether a hook has already kept the turn going.
	HidesBlockedStops bool
	// EndsTurns is set if meshd can end, or hold, a turn that another tool's hook keeps going.
	EndsTurns bool
	// HidesResults is set if its hook is not told what a call has come to, but only whether it failed.
	HidesResults bool
	// Calls reads the end of a transcript, if only that shows some failures. The first line may be cut.
	Calls func(lines string) []Recorded
	// CancelKey is what a person presses to cancel a call, if not Escape.
	CancelKey string
	// MovedFrom is set if it forks a session into a new process. It returns the session that was moved there, if one was.
	MovedFrom func(session string, getenv func(string) string) string

	// Metering is how its tokens are counted, and Signs how its files show that it waits for its person.
	Metering Metering
	Signs    Signs

	// Its processes.

	// ProcessName is another name that its process takes, and Script the end of the path of one that it runs itself as.
	ProcessName, Script string
	// Servers, Spares and Others are the subcommands that have those roles. If Fronts are listed, no other is one.
	Servers, Spares, Others, Fronts []string
	// Daemons are the arguments of which any shows a server that all the user's sessions share.
	Daemons []string
	// IsHeadless reports whether a command line is for one task, and UsesNoServer whether it runs its session itself.
	IsHeadless, UsesNoServer func(args []string) bool
	// SpareInUse reports whether a spare has a session. A harness that has Spares must set it.
	SpareInUse func(Instance) bool

	// Its commands.

	// Mark reads the sign of a command from a process's environment and command line.
	Mark func(getenv func(string) string, args []string) Mark
	// MarksServers is set if its MCP servers have the mark too. Unlike its commands, each leads a process group.
	MarksServers bool
	// ByDescent is set if a mark may name no session that meshd knows. Each of its processes has one at a time.
	ByDescent bool
	// Shell has the variables of which any shows its agent's shell. Without them, the mark does.
	Shell []string
	// PipesCommands is set if its commands read from a pipe, as every harness's servers and hooks do.
	PipesCommands bool
	// WrapperPrefix begins the names of its programs that only run a command, such as a sandbox.
	WrapperPrefix string
	// IsWatchdog reports whether a command line is that of a shell that it puts around a command.
	// A second one under that only sleeps, and watches over the harness.
	IsWatchdog func(args []string) bool
	// KillsAfter, if set, is how long after its start the harness kills a command, suspended or not, unless the
	// model or the settings ask for another limit. With KillsSilent it is counted from the command's last output.
	KillsAfter  time.Duration
	KillsSilent bool
}

// Folders says where a harness keeps its settings.
type Folders struct {
	// The user's folder is $Variable/UnderVariable, or else ~/UnderHome.
	Variable, UnderVariable, UnderHome string
	// DirVariable, if set, names the folder itself and wins over both.
	DirVariable string
	// Project is the folder in a project, and is empty if the harness takes no hooks from one.
	Project string
}

// User returns the user's folder.
func (f Folders) User(getenv func(string) string, home string) string {
	if dir := getenv(f.DirVariable); f.DirVariable != "" && dir != "" {
		return dir
	}
	if dir := getenv(f.Variable); dir != "" {
		return filepath.Join(dir, f.UnderVariable)
	}
	return filepath.Join(home, f.UnderHome)
}
