package gate

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"meshd/internal/harness"
	"meshd/internal/session"
	"meshd/internal/sys"
)

// errand returns the tool call as an errand, and whether it is one. Any other call is left unrecorded, to keep the hook quick.
func (c *event) errand() (session.Errand, bool) {
	e := c.Event
	errand := session.Errand{Call: e.Call, Agent: c.agent(), Tool: e.Tool, Server: e.Server, From: c.Now().UnixMilli()}
	if e.Server {
		return errand, true
	}
	words, steps := session.Words(e.Command), handedOver(e.Command)
	if errand.Jobs = len(steps) + tmuxSeparators(e.Command); sys.HasTags || !detaches(e.Command, words) {
		words = slices.Concat(steps...)
	}
	errand.Spell(words)
	return errand, len(words) > 0
}

// handedOver returns the words of those steps of a command that hand work over. A file that another step only reads may be one that a person runs.
func handedOver(command string) (steps [][]string) {
	var quote rune
	var escaped bool
	endsStep := func(r rune) bool {
		switch {
		case escaped:
			escaped = false
		case r == '\\' && quote != '\'':
			escaped = true
		case r == quote:
			quote = 0
		case quote == 0 && (r == '\'' || r == '"'):
			quote = r
		case quote == 0:
			return r == ';' || r == '&' || r == '|' || r == '\n'
		}
		return false
	}
	start := 0
	for i, r := range command + "\n" {
		if !endsStep(r) && i < len(command) {
			continue
		}
		if step := session.Words(command[start:i]); slices.ContainsFunc(step, handsOver) {
			steps = append(steps, step)
		}
		start = i + 1
	}
	return steps
}

// tmuxSeparators counts the semicolons that the shell may leave alone, each of which gives tmux a further command.
func tmuxSeparators(command string) int {
	return strings.Count(command, `\;`) + strings.Count(command, `;'`) + strings.Count(command, `;"`)
}

// handsOver reports whether a program has a server, or another user, start the command that it is given.
func handsOver(program string) bool {
	switch path.Base(program) {
	case "tmux", "screen", "zellij", "byobu", "dtach", "abduco", "pm2", "systemd-run", "launchctl", "sudo", "doas", "su":
		return true
	}
	return false
}

// detaches reports whether a command may leave an orphan.
func detaches(command string, words []string) bool {
	background := strings.Contains(strings.NewReplacer("&&", "", ">&", "", "&>", "", "<&", "").Replace(command), "&")
	return background || slices.ContainsFunc(words, func(word string) bool { return path.Base(word) == "setsid" })
}

// agent returns the id of the subagent that the event is of, or "".
func (c *event) agent() string {
	if c.Event.Parent != "" {
		return c.Event.Session
	}
	return c.Event.Agent
}

// followCalls keeps the times of the session's calls and turns, and ends the errands that are over.
func (c *event) followCalls(r *session.Record) {
	e, now := c.Event, c.Now().UnixMilli()
	switch {
	case e.Phase == harness.PostTool:
		_ = r.CountCall(c.Dir, now) // Only a figure is lost.
		r.EndErrand(now, func(open session.Errand) bool {
			if e.Call != "" && open.Call != "" {
				return open.Call == e.Call
			}
			return open.Agent == c.agent() && open.Tool == cmp.Or(e.Tool, open.Tool)
		})
		return
	case e.Phase == harness.Start, e.Phase == harness.Dialog:
		return
	case e.Phase == harness.Prompt && !e.Subagent && !r.Working:
		_ = r.CountTurn(c.Dir, now) // Without it, more processes are in doubt.
	}
	if e.Phase == harness.Prompt && e.PromptsMidCall() {
		return
	}
	// A call that failed or was declined may have no event of its own, and is over with its turn.
	over := func(open session.Errand) bool {
		return open.Agent == c.agent() || e.Phase == harness.End && !e.Subagent
	}
	for r.EndErrand(now, over) {
	}
}
