package brake

import (
	"os"
	"os/user"
	"slices"
	"strconv"
	"strings"
	"time"

	"meshd/internal/index"
	"meshd/internal/sys"
	"meshd/steer"
)

// The states of a [Row].
const (
	Running   = "running"
	Suspended = "suspended"
	Harness   = "harness"
	Unreached = "unreached"
)

// A Row is a process that comes from an agent, or an open call of its harness's.
type Row struct {
	Session string    `json:"session"`
	PID     int       `json:"pid"`
	User    string    `json:"user"`
	Command string    `json:"command"`
	Since   time.Time `json:"since"`
	State   string    `json:"state"`
	// Why says why it is never signalled, or is not held.
	Why string `json:"why"`
	// Sessions has every session that it belongs to.
	Sessions []string `json:"-"`
}

// List returns all that this machine's agents are running, parents before their children. It writes and signals nothing.
func (b *Brake) List(accept steer.Stop, now time.Time) ([]Row, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	sessions, err := b.sessions.Read(index.ReadPrivate(b.dir))
	s := b.load()
	census := b.census(sys.All, sessions, s.Held, now)
	j := b.judge(census, b.enforced(now), s, accept, now)
	rows, users := []Row{}, map[int]string{}
	for _, p := range census.Processes {
		if users[p.User] == "" {
			users[p.User] = userName(p.User)
		}
		row := Row{Session: p.Owner().ID, PID: p.PID, User: users[p.User], Command: strings.TrimSpace(strings.Join(p.Args, " ")), Since: time.UnixMilli(p.Began).UTC()}
		if row.Command == "" {
			row.Command = p.Program
		}
		row.State, row.Why = j.verdict(p).state()
		for _, r := range append(slices.Concat(p.Claims...), p.Serves...) {
			row.Sessions = append(row.Sessions, r.ID)
		}
		rows = append(rows, row)
	}
	for _, c := range census.Calls {
		rows = append(rows, Row{
			Session: c.Session.ID, Sessions: []string{c.Session.ID}, PID: c.Session.Process.PID, User: userName(os.Getuid()),
			Command: c.Tool, Since: time.UnixMilli(c.Began).UTC(), State: Unreached, Why: c.Why.Explain(),
		})
	}
	return rows, err
}

func (v verdict) state() (state, why string) {
	switch {
	case v.Shared:
		return Harness, "people share this server"
	case len(v.Claims) == 0:
		return Harness, ""
	case v.Why != "":
		return Unreached, v.Why.Explain()
	case v.Stopped:
		return Suspended, ""
	case v.Leads && v.stop != nil:
		return Suspended, "it waits for a suspended command"
	}
	return Running, ""
}

func userName(id int) string {
	if u, err := user.LookupId(strconv.Itoa(id)); err == nil {
		return u.Username
	}
	return strconv.Itoa(id)
}

// IsPersons reports whether this process was begun through a shared server, and not by an agent.
// It may then have an agent's mark only because an agent started that server.
func (b *Brake) IsPersons(now time.Time) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	sessions, _ := b.sessions.Read(nil)
	return b.census(sys.All, sessions, nil, now).SelfIsPersons
}
