package status

import (
	"bytes"
	"cmp"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"meshd/internal/agents"
	"meshd/internal/approval"
	"meshd/internal/session"
	"meshd/internal/version"
	"meshd/membership"
	"meshd/steer"
)

const (
	// MaxSessions is the most sessions that a machine reports.
	MaxSessions = 500
	// maxUnlisted is the most of them that are ended or long silent.
	maxUnlisted = 50
	maxLinks    = 2000
	maxField    = 200
)

// Announced is what members see of a session. Instants are Unix milliseconds.
type Announced struct {
	ID          string `json:"id"`
	Harness     string `json:"harness"`
	Lane        string `json:"lane,omitempty"`
	Repo        string `json:"repo,omitempty"`
	Project     string `json:"project,omitempty"`
	State       string `json:"state"`
	Paused      bool   `json:"paused,omitempty"`
	Stopped     bool   `json:"stopped,omitempty"`
	Interrupted bool   `json:"interrupted,omitempty"`
	Started     int64  `json:"started"`
	Seen        int64  `json:"seen"`
	// OtherRepos has the first few of its repository's other names.
	OtherRepos []string `json:"other_repos,omitempty"`
	// Calls counts its tool calls of the last minute.
	Calls   int              `json:"calls,omitempty"`
	Running []agents.Command `json:"running,omitempty"`
	Signals
}

// Presence is what members see of a machine. It never holds a prompt, a command's
// arguments or a file, nor anything of a private session.
type Presence struct {
	Version string `json:"version"`
	// Clock is the machine's time when it sent this.
	Clock int64 `json:"clock"`
	// LastHook is its latest hook event, or zero.
	LastHook int64       `json:"last_hook,omitempty"`
	Sessions []Announced `json:"sessions,omitempty"`
	// Unguarded counts the agents there that no hook covers.
	Unguarded int `json:"unguarded,omitempty"`
	// Health is nil from a guest, and from a meshd that is too old to say.
	Health *Health `json:"health,omitempty"`
	// EndedHere and Freed are as [Snapshot.EndedHere] returns them there.
	EndedHere []string `json:"overrode,omitempty"`
	Freed     []Freed  `json:"freed,omitempty"`
	Owner     Owner    `json:"owner,omitzero"`
	// Run names one run of its daemon, and Serial counts what that has sent.
	Run    string `json:"run,omitempty"`
	Serial int64  `json:"serial,omitempty"`
	// Links has the first two bytes of the key of each member that it is connected to.
	Links []byte `json:"links,omitempty"`
}

// Peer is what is known of another member's machine.
type Peer struct {
	Presence
	Connected bool `json:"connected"`
	Relayed   bool `json:"relayed,omitempty"`
	// Via is the member that relays the connection, and Addr its other end.
	Via  membership.Key `json:"via,omitzero"`
	Addr string         `json:"addr,omitempty"`
	RTT  time.Duration  `json:"rtt,omitempty"`
	// Relay is set if it relays, Left if it has left the team, and Located if it has given an address.
	Relay   bool `json:"relay,omitempty"`
	Left    bool `json:"left,omitempty"`
	Located bool `json:"located,omitempty"`
	// Seen is when it was last heard, on this machine's clock.
	Seen int64 `json:"seen"`
	// AheadMS is how far its clock was ahead of this one when it last spoke.
	AheadMS int64 `json:"ahead_ms"`
	// Guest is set if it is one, and it is then connected while any member has a link to it.
	Guest *Visit `json:"guest,omitempty"`
	// Indirect is set if it is not connected here, but is to a member that is.
	Indirect bool `json:"indirect,omitempty"`
	// Twin is set if its key has lately been seen to run on two machines.
	Twin bool `json:"twin,omitempty"`
}

// Network is a daemon's knowledge of the network.
type Network struct {
	// Version and Addrs are the daemon's own.
	Version string                  `json:"version"`
	Addrs   []string                `json:"addrs"`
	Peers   map[membership.Key]Peer `json:"peers"`
	// Requests are the other machines' open ones. They are never saved.
	Requests map[membership.Key][]approval.Shared `json:"requests,omitempty"`
	// Departed has the names of the guests that have just ended, and so are no longer among the peers. Only the history asks for them.
	Departed map[membership.Key]string `json:"-"`
	// Twin is set if a member has lately seen this machine's key run on two machines.
	Twin bool `json:"twin,omitempty"`
	// Awaited are addresses to listen on that the machine does not have yet.
	Awaited []string `json:"awaited,omitempty"`
	// Unannounced are the addresses that the daemon has beyond those that it can tell others.
	Unannounced []string `json:"unannounced,omitempty"`
	// Relay is set if the daemon relays.
	Relay bool `json:"relay,omitempty"`
	// Started is when the daemon went on the network, and CaughtUp is set once it has agreed with a member since.
	Started  time.Time `json:"started,omitzero"`
	CaughtUp bool      `json:"caught_up,omitempty"`
	// HadPasses is set if the team had a pass by then, so that guests may have been there before.
	HadPasses bool `json:"had_passes,omitempty"`
	// Trouble says why the daemon is not on the network, if it should be.
	Trouble string `json:"trouble,omitempty"`
	// Running is set if the daemon has just said this, and it is not what was last
	// saved. Stuck is set if a daemon has the socket and does not answer.
	Running bool `json:"-"`
	Stuck   bool `json:"-"`
}

// announce returns what is shown of one of this machine's sessions.
func (s *Local) announce(r *session.Record) Announced {
	out := Announced{
		ID: r.ID, Harness: r.Harness, Lane: r.Lane, Repo: r.Repo, State: s.state(r),
		Paused: r.Ended == 0 && s.paused(r), Stopped: r.Ended == 0 && s.stopped(r), Interrupted: r.Interrupted, Started: r.Started, Seen: r.Seen,
	}
	doing := s.Activity[r.ID]
	out.Seen, out.Calls, out.Running = max(r.Seen, doing.LastCall), doing.Calls, cleanCommands(doing.Running)
	out.OtherRepos = cleanRepos(r.OtherRepos)
	s.announceSignals(r, &out)
	s.announceLimits(r, &out)
	if r.RepoHidden {
		out.Repo, out.OtherRepos = "", nil
	}
	if r.Cwd != "" {
		out.Project = Clean(filepath.Base(r.Cwd))
	}
	return out
}

// Presence returns what this machine tells the others.
func (s *Local) Presence() Presence {
	out := Presence{Version: version.String(), Unguarded: len(slices.DeleteFunc(slices.Clone(s.Unguarded), func(a agents.Agent) bool { return a.Session.Private }))}
	out.Health = s.Health()
	var listed, others []*session.Record
	for _, r := range slices.Backward(s.Sessions) {
		switch {
		case r.Private || r.Hidden || s.standsBack(r):
			continue
		case s.listed(r):
			listed = amongLatest(listed, r, MaxSessions-maxUnlisted)
		default:
			others = amongLatest(others, r, maxUnlisted)
		}
		out.LastHook = max(out.LastHook, r.Seen)
	}
	room := MaxSessions // for commands
	for _, r := range append(listed, others...) {
		announced := s.announce(r)
		announced.Running = announced.Running[:min(len(announced.Running), room)]
		out.Sessions, room = append(out.Sessions, announced), room-len(announced.Running)
	}
	slices.SortFunc(out.Sessions, func(a, b Announced) int {
		return cmp.Or(cmp.Compare(a.Started, b.Started), strings.Compare(a.ID, b.ID))
	})
	return out
}

// amongLatest adds a session to the n that were last seen, latest first, if it is one of them.
func amongLatest(latest []*session.Record, r *session.Record, n int) []*session.Record {
	if len(latest) == n && r.Seen < latest[n-1].Seen {
		return latest
	}
	i, _ := slices.BinarySearchFunc(latest, r, func(a, b *session.Record) int { return cmp.Compare(b.Seen, a.Seen) })
	latest = slices.Insert(latest, i, r)
	return latest[:min(n, len(latest))]
}

// Reaches reports whether the machine says that it is connected to a member.
func (s Presence) Reaches(member membership.Key) bool {
	for start := range slices.Chunk(s.Links, 2) {
		if bytes.HasPrefix(member[:], start) {
			return true
		}
	}
	return false
}

// Differs compares two presences. Mere signs of life are told apart from news,
// because they can wait.
func (s Presence) Differs(old Presence) (news, life bool) {
	news = (s.LastHook == 0) != (old.LastHook == 0) || s.Unguarded != old.Unguarded || !slices.EqualFunc(s.Sessions, old.Sessions, func(a, b Announced) bool {
		life = life || a.Seen != b.Seen || a.Calls != b.Calls || !reflect.DeepEqual(a.Tokens, b.Tokens)
		a.Seen, a.Calls, a.Tokens = b.Seen, b.Calls, b.Tokens
		return reflect.DeepEqual(a, b)
	})
	news = news || s.Owner != old.Owner || !reflect.DeepEqual(s.Health, old.Health)
	return news || !slices.Equal(s.EndedHere, old.EndedHere) || !slices.Equal(s.Freed, old.Freed), life || s.LastHook != old.LastHook
}

// Clean makes a short text from another machine safe to keep and to print.
func Clean(text string) string {
	clip := func(s string) string { return strings.ToValidUTF8(s[:min(len(s), maxField)], "") }
	return clip(steer.Printable(clip(text)))
}

// maxOtherRepos keeps a presence small. A session is covered under all the names, announced or not.
const maxOtherRepos = 3

func cleanRepos(names []string) (clean []string) {
	for _, name := range names[:min(len(names), maxOtherRepos)] {
		clean = append(clean, Clean(name))
	}
	return clean
}

// Cleaned returns another machine's presence within the limits.
func (s Presence) Cleaned() Presence {
	s.Version, s.Run, s.Links, s.Unguarded = Clean(s.Version), Clean(s.Run), s.Links[:min(len(s.Links), maxLinks)], max(s.Unguarded, 0)
	s.Sessions = slices.Clone(s.Sessions[:min(len(s.Sessions), MaxSessions)])
	for i := range s.Sessions {
		e := &s.Sessions[i]
		e.ID, e.Harness, e.Lane, e.Project, e.State = steer.CleanSessionID(e.ID), Clean(e.Harness), Clean(e.Lane), Clean(e.Project), Clean(e.State)
		e.OtherRepos = cleanRepos(e.OtherRepos)
		e.cleanNeeds()
		e.Repeats, e.Limit, e.LimitText = max(e.Repeats, 0), Clean(e.Limit), Clean(e.LimitText)
		e.Repo, e.Started, e.Seen, e.Running = Clean(e.Repo), plausible(e.Started), plausible(e.Seen), cleanCommands(e.Running)
	}
	s.EndedHere = slices.DeleteFunc(slices.Clone(s.EndedHere[:min(len(s.EndedHere), maxEndedHere)]), func(id string) bool { return len(id) != shortID })
	s.Freed = slices.Clone(s.Freed[:min(len(s.Freed), MaxSessions)])
	for i, f := range s.Freed {
		s.Freed[i] = Freed{Clean(f.Line), steer.CleanSessionID(f.Session)}
	}
	s.Owner = s.Owner.cleaned()
	s.Clock, s.LastHook, s.Health = plausible(s.Clock), plausible(s.LastHook), s.Health.cleaned()
	return s
}

// plausible keeps an instant near enough for its distance from now to fit a Duration.
func plausible(ms int64) int64 { return min(max(ms, 0), 1<<43) }
