package harness

import (
	"cmp"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// codex adapts Codex CLI. It accepts Claude's answers as long as they have no
// other keys than they have now: "continue" at pre-tool, above all, makes it run the tool.
type codex struct{ claude }

func codexProgram() Program {
	return Program{
		Name: "codex", adapter: codex{}, servers: []string{"app-server"}, daemons: []string{"--managed-daemon", "daemon"}, NeedsFolder: true,
		others: []string{"mcp-server", "sandbox", "apply", "debug", "features", "cloud", "code-mode-host", "queue"},
		shell:  []string{"CODEX_SESSION_ID", "CODEX_THREAD_ID"}, mark: markedBy("CODEX_SESSION_ID"),
		// Its own /goal starts turn after turn whatever a hook answers.
		EndsTurns: true, takesEnd: true, holdsAt: Stop,
		stopHooks: func(getenv func(string) string, project string) []string {
			return []string{codexDir(getenv) + "/hooks.json", project + "/.codex/hooks.json"}
		},
	}
}

// codexStopTimeout is Codex's default. The entry cannot name another without losing its trust.
const codexStopTimeout = 10 * time.Minute

func codexDir(getenv func(string) string) string {
	return cmp.Or(getenv("CODEX_HOME"), filepath.Join(getenv("HOME"), ".codex"))
}

func (c codex) parse(event string, in object) (Event, error) {
	e := claudeEvent(in, "codex", c, event)
	e.Phase = claudePhase(e.name)
	e.followSubagents(in)
	if e.Subagent && e.Phase == Prompt {
		e.Transcript = in.text("transcript_path")
	}
	return e, nil
}

// codexIsShared reports whether the hook may have been started by a process
// that serves several sessions. Interactive sessions all run in one "codex
// app-server", with the environment of whichever terminal came first. Their
// input looks like that of "codex exec", so only the ancestors' command lines
// tell the two apart.
func codexIsShared(ancestors iter.Seq2[[]string, error]) bool {
	for args, err := range ancestors {
		switch {
		case err != nil, slices.Contains(args, "app-server"):
			return true
		case len(args) > 0 && strings.HasPrefix(filepath.Base(args[0]), "codex"):
			return !isCodexExec(args)
		}
	}
	return false
}

func isCodexExec(args []string) bool {
	return slices.Contains(args, "exec") || slices.Contains(args, "e")
}

// commandLines yields those of the processes above this one, nearest first.
func commandLines(yield func([]string, error) bool) {
	for p, err := range ancestors(os.Getppid()) {
		if !yield(p.Args(), err) {
			return
		}
	}
}

// CodexThreads returns the conversations that Codex has open, with or without a terminal.
func CodexThreads(getenv func(string) string) (ids []string) {
	files, _ := os.ReadDir(filepath.Join(codexDir(getenv), "thread-writer-locks"))
	for _, f := range files {
		if id, ok := strings.CutSuffix(f.Name(), ".lock"); ok && !strings.HasPrefix(id, ".") {
			ids = append(ids, id)
		}
	}
	return ids
}
