package status

import (
	"slices"

	"meshd/internal/agents"
	"meshd/internal/session"
	"meshd/steer"
)

// maxRunning is the most commands that are shown of one session.
const maxRunning = 8

// listed reports whether a session may well be alive, or has left a command running.
func (l *Local) listed(r *session.Record) bool {
	return r.Listed(l.Now) && !l.standsBack(r) || l.active(r) && l.Activity[r.ID].AtWork()
}

// standsBack reports whether a session of meshd exec has nothing to show but a harness that has a session of its own.
func (l *Local) standsBack(r *session.Record) bool {
	doing := l.Activity[r.ID]
	return r.Harness == session.Exec && len(doing.Running)+len(doing.Unreached) == 0 && len(doing.Killed) == 0 && l.wraps(r)
}

func (l *Local) wraps(exec *session.Record) bool {
	l.findWrapped()
	open, some := l.wrapping[exec.ID]
	return open || some && exec.Ended != 0
}

// findWrapped fills in l.wrapping, once.
func (l *Local) findWrapped() {
	if l.wrapping != nil {
		return
	}
	l.wrapping = map[string]bool{}
	for _, r := range l.Sessions {
		for _, id := range r.MayFollow {
			l.wrapping[id] = l.wrapping[id] || r.Ended == 0
		}
	}
}

// Busy reports whether what the sessions are doing may change with no file changing.
func (l *Local) Busy() bool {
	return slices.ContainsFunc(l.Sessions, func(r *session.Record) bool {
		if !r.Listed(l.Now) && !l.active(r) {
			return false
		}
		a := l.Activity[r.ID]
		return a.Calls > 0 || a.AtWork() || r.Listed(l.Now) && (l.state(r) == Working || r.InDialog())
	})
}

// Stopping reports whether the machine is still at work on the commands that a stop is for.
func (r Receipt) Stopping() bool {
	return r.Stops != steer.Leave && slices.ContainsFunc(r.Sessions, func(s SessionState) bool {
		return s.State != Overridden && s.unfinished(r.Stops) > 0
	})
}

func cleanCommands(commands []agents.Command) []agents.Command {
	commands = slices.Clone(commands[:min(len(commands), maxRunning)])
	for i, c := range commands {
		commands[i].Program, commands[i].Since = Clean(c.Program[:min(len(c.Program), 40)]), Instant(plausible(c.Since.UnixMilli()))
	}
	return commands
}
