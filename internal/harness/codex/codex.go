// Package codex describes Codex CLI.
package codex

import (
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"meshd/internal/harness"
	"meshd/internal/harness/claude"
)

// Name is what meshd calls it.
const Name = "codex"

// Program returns all that meshd knows of it, but for how it is installed.
func Program() harness.Program {
	return harness.Program{
		Name: Name, Title: "Codex", Folders: folders(),
		Metering: metering(), Signs: signs(),
		Protocol: harness.Protocol{
			Parse: parse, EditTools: []string{"apply_patch"},
			SharesEnvironment: func() bool { return isShared(commandLines) },
			// Its own /goal starts turn after turn whatever a hook answers.
			TakesEnd: true, HoldsAt: harness.Stop,
			// This is its default. The entry cannot name another without losing its trust.
			StopTimeout: 10 * time.Minute,
			StopHooks:   harness.Patterns{User: HooksFile, Project: HooksFile},
			Waking:      harness.Waking{Possible: wakeable, Wake: wake, Follow: follow},
		},
		NeedsFolder: true, EndsTurns: true, HooksOff: hooksOff, Calls: calls,
		Servers: []string{"app-server"}, Daemons: []string{"--managed-daemon", "daemon"},
		Others:     []string{"mcp-server", "sandbox", "apply", "debug", "features", "cloud", "code-mode-host", "queue"},
		IsHeadless: isExec, UsesNoServer: isExec,
		Shell: []string{"CODEX_SESSION_ID", "CODEX_THREAD_ID"}, Mark: harness.MarkedBy("CODEX_SESSION_ID"), WrapperPrefix: Name,
	}
}

// HooksFile lists the hooks, in the user's folder or a project's.
const HooksFile = "hooks.json"

func folders() harness.Folders {
	return harness.Folders{Variable: "CODEX_HOME", UnderHome: ".codex", Project: ".codex"}
}

func hooksOff(arg, flag, value string) string {
	if flag == "--disable" && value == "hooks" || strings.HasSuffix(strings.ReplaceAll(arg, " ", ""), "features.hooks=false") {
		return "hooks switched off"
	}
	return ""
}

// parse chooses Claude Code's answers, which Codex accepts as long as they have no other keys
// than they have now: "continue" at pre-tool, above all, makes it run the tool.
func parse(call harness.Call) (harness.Event, error) {
	in := call.Input
	e := claude.Read(call, claude.Dialect{})
	claude.FollowSubagents(&e, in)
	readDialog(&e)
	// A command's result has no exit code, and a patch that does not apply has no event.
	e.Result.Failed, e.Result.Unsure, e.FailsUnreported = e.Tool == "Bash", e.Tool == "Bash", e.Tool == "apply_patch"
	e.Result.Volatile = []string{"Wall time: ", "Chunk ID: ", "session ID ", `agent_id\":\"`, `nickname\":\"`}
	if e.Subagent && e.Phase == harness.Prompt {
		e.Transcript = in.Text("transcript_path")
	}
	return e, nil
}

// isShared reports whether the hook may have been started by a process
// that serves several sessions. Interactive sessions all run in one "codex
// app-server", with the environment of whichever terminal came first. Their
// input looks like that of "codex exec", so only the ancestors' command lines
// tell the two apart.
func isShared(ancestors iter.Seq2[[]string, error]) bool {
	for args, err := range ancestors {
		switch {
		case err != nil, slices.Contains(args, "app-server"):
			return true
		case len(args) > 0 && strings.HasPrefix(filepath.Base(args[0]), Name):
			return !isExec(args)
		}
	}
	return false
}

func isExec(args []string) bool {
	return slices.Contains(args, "exec") || slices.Contains(args, "e")
}

// commandLines yields those of the processes above this one, nearest first.
func commandLines(yield func([]string, error) bool) {
	for p, err := range harness.Ancestors(os.Getppid()) {
		if !yield(p.Args(), err) {
			return
		}
	}
}
