package status

import (
	"slices"
	"strings"
	"time"

	"meshd/internal/agents"
	"meshd/internal/session"
	"meshd/steer"
)

// recent is how long a report warns of a call that passed when it should not have.
const recent = time.Hour

// A Coverage is what a receipt says of the gaps, to whoever relies on a line to block calls.
type Coverage struct {
	Unguarded int `json:"unguarded,omitempty"`
	// Subagents counts those among them that run inside a session, whose harness does not hook them.
	Subagents int `json:"subagents,omitempty"`
	// Unhooked has the names of harnesses, with commas between them, and HookGone counts their live sessions.
	Unhooked string `json:"unhooked,omitempty"`
	HookGone int    `json:"hook_gone,omitempty"`
	// FailedOpen is set if the hook has in the last hour, and FailedSince if it has since the line came, with a session live.
	FailedOpen  bool `json:"failed_open,omitempty"`
	FailedSince bool `json:"failed_since,omitempty"`
	Unrecorded  int  `json:"unrecorded,omitempty"`
	// RanAnyway counts the sessions whose harness reported a refused call as done.
	RanAnyway int `json:"ran_anyway,omitempty"`
	// Hookless counts the programs under meshd exec that have no hook, and that the line does not suspend.
	Hookless int `json:"hookless,omitempty"`
}

// coverage takes in all that is at a line's address, whenever it began. A later session
// is no doubt while another pause holds it, and that too takes a hook that works.
func (l *Local) coverage(m steer.Message) Coverage {
	m.AlsoNew = true
	c := Coverage{FailedOpen: l.Now.Sub(l.FailedOpen).Abs() < recent}
	if m.To.Session == "" {
		c.Unrecorded = l.Unrecorded
	}
	suspends := m.StopsHere(l.AcceptStops) != steer.Leave
	for _, a := range l.Unguarded {
		if m.Covers(&a.Session) && (!a.Wrapped || !suspends) {
			c.Unguarded++
		}
	}
	unhooked := slices.Clone(l.Unhooked)
	for _, r := range l.Sessions {
		if r.Listed(l.Now) && m.Covers(&r.Session) {
			if slices.Contains(l.HookGone, r.ID) {
				c.HookGone++
				unhooked = append(unhooked, r.Harness)
			}
			c.FailedSince = c.FailedSince || l.FailedOpen.UnixMilli() >= m.Arrived
		}
		if n := r.LooseSubagents(); n > 0 && m.Covers(&r.Session) {
			c.Unguarded, c.Subagents = c.Unguarded+n, c.Subagents+n
		}
		if r.Ended == 0 && r.RanAnyway != 0 && r.RanAnyway >= m.Arrived-recent.Milliseconds() && m.Covers(&r.Session) {
			c.RanAnyway++
		}
		if r.Harness == session.Exec && r.Ended == 0 && !suspends && m.Covers(&r.Session) && !l.wraps(r) {
			c.Hookless++
		}
	}
	slices.Sort(unhooked)
	c.Unhooked = strings.Join(slices.Compact(unhooked), ", ")
	return c
}

// Public returns the machine as its teammates may know it, without what is private.
func (l *Local) Public() *Local {
	public := *l
	public.wrapping = nil
	if private := func(r *session.Record) bool { return r.Private || r.Hidden }; slices.ContainsFunc(l.Sessions, private) {
		public.Sessions = slices.DeleteFunc(slices.Clone(l.Sessions), private)
		public.hidden = only(l.Sessions, func(r *session.Record) bool { return r.Hidden && !r.Private })
	}
	public.Unguarded = slices.DeleteFunc(slices.Clone(l.Unguarded), func(a agents.Agent) bool { return a.Session.Private })
	return &public
}
