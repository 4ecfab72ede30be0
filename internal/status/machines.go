package status

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"meshd/internal/agents"
	"meshd/internal/session"
	"meshd/internal/version"
	"meshd/membership"
)

// Machine is a member, with what is known of it.
type Machine struct {
	Name string         `json:"name"`
	Node membership.Key `json:"node"`
	Role string         `json:"role"`
	// Connected is, for this machine, whether its daemon runs.
	Connected bool      `json:"connected"`
	Self      bool      `json:"self"`
	Relayed   bool      `json:"relayed"`
	Version   string    `json:"version"`
	Seen      time.Time `json:"seen,omitzero"`
	LastHook  time.Time `json:"last_hook,omitzero"`
	// Via is direct or relay while it is connected, and Relay names the member that relays the connection.
	Via   string  `json:"via"`
	Relay string  `json:"relay,omitempty"`
	RTT   float64 `json:"rtt_ms"`
	// Guests is set on a pass, and counts those that are connected.
	Guests *int `json:"guests,omitempty"`
	// Relays is set if it relays for others, and Left if it has left the team.
	Relays bool `json:"relays"`
	Left   bool `json:"left,omitempty"`
	// Unguarded counts the agents there that no hook covers. Twin is set if its key runs on two machines.
	Unguarded int  `json:"unguarded"`
	Twin      bool `json:"twin,omitempty"`
	// Flags has a sentence for each thing that is wrong with its hooks, agents, rules or version. Health is what it has said of those.
	Flags  []string `json:"flags"`
	Health *Health  `json:"-"`
	// Ahead is how far its clock is ahead of this one.
	Ahead    time.Duration `json:"-"`
	Sessions []Session     `json:"-"`
}

// Session is a session of any member.
type Session struct {
	ID          string    `json:"id"`
	Machine     string    `json:"machine"`
	Harness     string    `json:"harness"`
	Lane        string    `json:"lane"`
	Repo        string    `json:"repo"`
	Project     string    `json:"project"`
	State       string    `json:"state"`
	Paused      bool      `json:"paused"`
	Interrupted bool      `json:"interrupted"`
	Started     time.Time `json:"started"`
	Seen        time.Time `json:"seen"`
	// OtherRepos has other names of its repository, such as a fork's upstream.
	OtherRepos []string `json:"other_repos"`
	// Calls counts its tool calls of the last minute, and Running has the commands that it runs now.
	Calls   int              `json:"calls_per_minute"`
	Running []agents.Command `json:"running"`
	// These are as in [Signals]. NeedsSince is nil if it needs nobody.
	Needs      string     `json:"needs"`
	NeedsSince *time.Time `json:"needs_since"`
	Tokens     *int64     `json:"tokens"`
	Repeats    int        `json:"repeats"`
	Limit      string     `json:"limit"`
	LimitText  string     `json:"limit_text"`
	LimitSince time.Time  `json:"limit_since,omitzero"`
	// Private is set on a session of this machine's that is not announced.
	Private bool `json:"private"`
	// Stale is set if its machine is not connected, so that this is only the last that was heard.
	Stale bool           `json:"stale"`
	Node  membership.Key `json:"node"`
	// Stopped is set if its pause is a stop.
	Stopped bool `json:"stopped"`
	// Listed is false for a session that has ended or has long been silent.
	Listed bool `json:"-"`
}

// Held reports whether a pause is known to hold the session now.
func (s Session) Held() bool { return s.Paused && !s.Stale }

// LeftIdle reports whether a pause that has ended cut the session's turn short, and it has not gone on since.
func (s Session) LeftIdle() bool { return s.Interrupted && !s.Paused && s.State == Idle }

// Machines returns this machine, the other members and the guests, each with all its known sessions.
func (s *Snapshot) Machines() []Machine { return s.machines(append(s.Peers(), s.Guests()...), true) }

// Current is Machines with only the sessions that are listed.
func (s *Snapshot) Current() []Machine { return s.machines(append(s.Peers(), s.Guests()...), false) }

// Members returns the roster as this machine knows it, by name, even if it does not share.
func (s *Snapshot) Members() []Machine {
	machines := append(s.machines(s.Teammates(), true), s.passes()...)
	if s.Revoked() {
		machines = machines[1:]
	}
	slices.SortStableFunc(machines, func(a, b Machine) int { return strings.Compare(a.Name, b.Name) })
	return machines
}

func (s *Snapshot) machines(others []membership.Entry, all bool) []Machine {
	self := Machine{
		Name: s.Name, Node: s.Self, Role: s.Role(), Connected: s.Network.Running,
		Self: true, Version: version.String(), Seen: Instant(s.Now.UnixMilli()), Unguarded: len(s.Unguarded), Twin: s.Network.Twin,
		Relays: s.Network.Relay, Health: s.Health(),
	}
	var lastHook int64
	shown := slices.DeleteFunc(slices.Clone(s.Sessions), func(r *session.Record) bool {
		lastHook = max(lastHook, r.Seen)
		return !all && !s.listed(r) || s.standsBack(r)
	})
	self.Sessions = slices.Grow(self.Sessions, len(shown))
	for _, r := range shown {
		own := self.session(s.announce(r))
		own.Private, own.Listed = r.Private || r.Hidden, s.listed(r)
		self.Sessions = append(self.Sessions, own)
	}
	self.LastHook = Instant(lastHook)
	self.Flags = s.flags(self)
	machines := []Machine{self}
	for _, member := range others {
		p := s.Network.Peers[member.Key]
		m := Machine{
			Name: member.Name, Node: member.Key, Role: string(member.Role), Connected: p.Connected, Relayed: p.Relayed,
			Version: p.Version, Seen: Instant(p.Seen), LastHook: Instant(p.LastHook), Ahead: time.Duration(p.AheadMS) * time.Millisecond,
			Unguarded: p.Unguarded, Twin: p.Twin, Via: p.way(), Relay: s.relayOf(p), Relays: p.Relay, Left: p.Left, Health: p.Health,
		}
		m.Flags = s.flags(m)
		if p.Connected {
			m.RTT = Milliseconds(p.RTT)
		}
		for _, heard := range p.Sessions {
			theirs := m.session(heard)
			alive := theirs.State == Blocked && p.Connected || s.Now.Add(m.Ahead).Sub(theirs.Seen) < session.Silence
			theirs.Stale, theirs.Listed = !p.Connected, theirs.State != Ended && alive || p.Connected && len(theirs.Running) > 0
			if theirs.Stale { // It may have been answered since.
				theirs.Needs, theirs.NeedsSince = "", nil
			}
			if all || theirs.Listed {
				m.Sessions = append(m.Sessions, theirs)
			}
		}
		machines = append(machines, m)
	}
	return machines
}

func (m *Machine) session(s Announced) Session {
	out := Session{
		ID: s.ID, Machine: m.Name, Node: m.Node, Harness: s.Harness, Lane: s.Lane, Repo: s.Repo, Project: s.Project, State: s.State,
		Paused: s.Paused, Stopped: s.Stopped, Interrupted: s.Interrupted, Started: Instant(s.Started), Seen: Instant(s.Seen),
		OtherRepos: append([]string{}, s.OtherRepos...), Calls: s.Calls, Running: append([]agents.Command{}, s.Running...),
		Needs: s.Needs, Tokens: s.Tokens, Repeats: s.Repeats, Limit: s.Limit, LimitText: s.LimitText,
		LimitSince: Instant(plausible(s.LimitSince)),
	}
	if s.Needs != "" {
		out.NeedsSince = new(Instant(s.NeedsSince))
	}
	return out
}

// Busier orders sessions as [Needier] does, and the rest with the busiest first: by calls a minute and commands that run, then by being at work.
func Busier(a, b Session) int {
	load := func(s Session) []int {
		live := slices.DeleteFunc(slices.Clone(s.Running), func(c agents.Command) bool { return c.Suspended })
		if s.Stale {
			return nil
		}
		return []int{s.Calls + len(live), len(s.Running), slices.Index([]string{Blocked, Working}, s.State)}
	}
	return cmp.Or(Needier(a, b), slices.Compare(load(b), load(a)))
}

// Sessions returns the machines' sessions; the ended and long silent ones only if all is set.
func Sessions(machines []Machine, all bool) []Session {
	sessions := []Session{}
	for _, m := range machines {
		sessions = append(sessions, m.Sessions...)
	}
	return slices.DeleteFunc(sessions, func(s Session) bool { return !all && !s.Listed })
}

// ShortIDs returns, for each id, its shortest prefix of at least 8 characters
// that no other starts with. Ids that begin with a date share many.
func ShortIDs(ids []string) map[string]string {
	short := make(map[string]string, len(ids))
	// In order, an id shares the most with its neighbours.
	ids = slices.Compact(slices.Sorted(slices.Values(ids)))
	for i, id := range ids {
		n := 8
		for _, other := range ids[max(i-1, 0):min(i+2, len(ids))] {
			for other != id && n < len(id) && n <= len(other) && other[:n] == id[:n] {
				n++
			}
		}
		short[id] = id[:min(n, len(id))]
	}
	return short
}
