// Package agents says whose process each is. [Account] is a pure function of a snapshot of the process table.
//
// Every process that comes from an agent is a command, which a stop holds, or is a harness's own
// or a shared server, which no stop signals, or has a [Reason] for which a stop cannot hold it.
// What may be a person's is never a command.
//
// # How a command is known
//
//   - A process under a harness or meshd exec is a command, whatever its environment or title,
//     unless it is the harness's own. A harness gives each command a setsid session and a mark, and
//     talks to its own helpers through a pipe.
//   - An orphan on Linux is a command if it has the harness's tag or the session's mark. The tag is
//     the soft value of RLIMIT_LOCKS, which only sudo and its kind reset.
//   - An orphan on macOS is a command if it or a child has the mark, if it is in the setsid session
//     of a command, or if a call spelt it out as it began. macOS has no tags, and hides the
//     environment of its own programs.
//   - A process begun through a shared server is a command if a call spelt it out as it began, as
//     in "tmux new -d job". Otherwise it is a person's.
//   - A process of a home-made agent is a command if it or an ancestor has the session's id in
//     MESHD_SESSION.
package agents

import (
	"slices"

	"meshd/internal/session"
	"meshd/internal/sys"
)

// An Entry is a process with all that can be read of it.
type Entry struct {
	sys.Process
	Args []string
	Env  sys.Env
	// Carries is the tag that it has, and Began its start in Unix milliseconds.
	Carries sys.Tag
	Began   int64
}

// A Snapshot is a machine at one instant.
type Snapshot struct {
	Table []Entry
	// Sessions are in the order of their start.
	Sessions []*session.Record
	// Now is in Unix milliseconds.
	Now int64
	// Self is the process that asks, and Tags is set if the system has those.
	Self int
	Tags bool
	// Held has the session of each process that a stop has suspended, which may since have lost its parent.
	Held map[sys.ID]string
	Details
}

// Details are the facts that are needed of few processes or sessions.
type Details interface {
	Cwd(Entry) string
	// IsHome reports whether a path is the home of the store's user.
	IsHome(path string) bool
	// Piped reports whether a process reads from a pipe or a socket.
	Piped(Entry) bool
	// Waits reports whether a shell is asleep, and can only be woken by its commands.
	Waits(Entry) bool
	// WasCalling reports whether one of a session's tool calls may have been running at an instant.
	WasCalling(r *session.Record, ms int64) bool
	// Root returns the session that a subagent works for.
	Root(id string) string
}

// A Claim has the sessions of which one has started a process. It has several if they share a harness and nothing tells them apart.
type Claim []*session.Record

// A Process is one that comes from an agent.
type Process struct {
	Entry
	// Claims say whose command it is: that of an agent, and of each agent that started that one, outermost first.
	// Without any it is never signalled, and Serves has the sessions that it works for.
	Claims []Claim
	Serves Claim
	// Shared is set on a server that people share.
	Shared bool
	// Why is set if a stop does not hold it. One whose work is Elsewhere is suspended all the same.
	Why Reason
	// Leads is set if a terminal server would continue it, but it only waits for commands that can be suspended.
	Leads bool
	// Fronts are the sessions that it has a shared server run.
	Fronts Claim
	// Top is the process at the top of its command.
	Top sys.ID
	// Program is its name for a person. Shown is set on the first program under the shells and wrappers that started it.
	Program string
	Shown   bool
}

// Owner returns the session that a process is listed under.
func (p Process) Owner() *session.Record {
	claim := p.Serves
	if len(p.Claims) > 0 {
		claim = p.Claims[len(p.Claims)-1]
	}
	return claim[len(claim)-1]
}

// A Call is work of a session's that has no process to suspend.
type Call struct {
	Session *session.Record
	Why     Reason
	Tool    string
	Began   int64
}

// A Census is all that a machine's agents are running.
type Census struct {
	// Processes has parents before their children.
	Processes []Process
	Calls     []Call
	// Hookless are made up for the harnesses that have no session.
	Hookless []*session.Record
	// SelfIsPersons is set if the process that asks was begun through a shared server, by no agent.
	SelfIsPersons bool
}

// Account says what the agents in a snapshot are running.
func Account(s Snapshot) Census {
	w := newWalk(s)
	w.all()
	// An orphan that shows nothing itself may be in the system's session of one that does.
	if w.learnSessions() {
		w.all()
	}
	for _, r := range s.Sessions {
		w.Calls = append(w.Calls, s.callsOf(r)...)
	}
	return w.Census
}

// Holding returns the session for which a stop holds a process, given a test for the stopped ones.
// If there is none, doubted is set when the process may be a stopped session's all the same.
func (p Process) Holding(stopped func(*session.Record) bool) (held *session.Record, doubted bool) {
	for _, claim := range slices.Backward(p.Claims) {
		if !slices.ContainsFunc(claim, func(r *session.Record) bool { return !stopped(r) }) {
			return claim[len(claim)-1], false
		}
		doubted = doubted || slices.ContainsFunc(claim, stopped)
	}
	return nil, doubted
}
