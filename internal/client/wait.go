package client

import (
	"cmp"
	"context"
	"time"

	"meshd/internal/index"
	"meshd/internal/repo"
	"meshd/internal/session"
	"meshd/internal/status"
	"meshd/internal/store"
	"meshd/membership"
	"meshd/steer"
)

const (
	// CatchUpWait is how long after its start a daemon has to catch up, before the machine is taken to be on its own.
	CatchUpWait = 10 * time.Second
	// startWait is how long a daemon that may have just been started has to answer.
	startWait = time.Second
	waitStep  = 50 * time.Millisecond
)

// Holding returns the pause that would hold a session that started now, in the
// given lane and folder on this machine. It reads what the hook reads.
func Holding(dir store.Dir, lane, cwd string, now time.Time) (*steer.Message, error) {
	next := nextSession(dir, steer.Address{Lane: lane}, cwd, now)
	return holdingHere(dir, &next, now)
}

func nextSession(dir store.Dir, at steer.Address, cwd string, now time.Time) steer.Session {
	s := steer.Session{Lane: at.Lane, Started: now.UnixMilli() + 1, Private: index.ReadPrivate(dir).Holds(cwd), Repo: at.Repo}
	if at.Repo == "" {
		s.Repo, s.OtherRepos = new(repo.Finder).Name(cwd)
	}
	return s
}

func holdingHere(dir store.Dir, s *steer.Session, now time.Time) (*steer.Message, error) {
	steers, err := index.OpenSteers(dir, now)
	if err != nil {
		return nil, err
	}
	defer steers.Close()
	if pause := steers.Holding(s, now); pause != nil {
		return steers.Fetch(pause), nil
	}
	return nil, nil
}

// HoldingAt returns the pause that holds the session at an address, or else that
// would hold one that started there now. An address with no machine means this one.
func (c *Client) HoldingAt(ctx context.Context, at steer.Address, cwd string) (*steer.Message, error) {
	now := c.ledger.Now()
	if at.Node == "" || at.Node == steer.Here {
		s := nextSession(c.Dir(), at, cwd, now)
		if r, _ := session.Read(c.Dir(), at.Session); r != nil {
			s, s.Private = r.Session, index.ReadPrivate(c.Dir()).Holds(r.Cwd)
		}
		return holdingHere(c.Dir(), &s, now)
	}
	snapshot, err := c.Look(ctx)
	key, _ := membership.ParseKey(at.Node)
	peer := snapshot.Network.Peers[key]
	s := steer.Session{Lane: at.Lane, Repo: at.Repo, Started: now.UnixMilli() + 1}
	var own *steer.Message
	for _, heard := range peer.Sessions {
		if heard.ID == at.Session {
			s = steer.Session{ID: heard.ID, Lane: heard.Lane, Repo: heard.Repo, OtherRepos: heard.OtherRepos, Started: heard.Started}
			own = ownHold(snapshot, key, heard)
		}
	}
	var lines []*steer.Message
	for _, h := range snapshot.Steers {
		if h.Kind.Steers() && snapshot.Counts(h) && !h.LocalOnly && peer.Addressed(h, key) {
			m := h.Message
			m.To.Node, lines = "", append(lines, &m)
		}
	}
	return cmp.Or(steer.Holding(lines, &s, now), own), err
}

// ownHold stands for a limit or an owner's pause that holds another machine's session. Neither is a line that this machine gets.
func ownHold(s *status.Snapshot, node membership.Key, heard status.Announced) *steer.Message {
	switch {
	case !heard.Paused || !s.Network.Peers[node].Connected:
	case heard.Limit != "":
		return &steer.Message{ID: "limit", Name: "the rule " + heard.Limit, Order: steer.Order{Kind: steer.Pause, Text: heard.LimitText}}
	case s.OwnerOf(node).Holds(s.Now):
		return &steer.Message{ID: "owner", Name: s.NameOf(node.String()), Order: steer.Order{Kind: steer.Pause}}
	}
	return nil
}

// CatchUp waits until the daemon has had the team's lines from a member since it
// started. If that has not happened and is no longer to be waited for, it says why.
func (c *Client) CatchUp(ctx context.Context) (behind string, err error) {
	if len(c.Team().Peers()) == 0 {
		return "", nil
	}
	for start := time.Now(); ; time.Sleep(waitStep) {
		n := c.Network(context.WithoutCancel(ctx))
		switch {
		case n.CaughtUp || len(c.staying(n)) == 0:
			return "", nil
		case n.Stuck:
			return "the daemon does not answer and needs a restart", nil
		case n.Trouble != "":
			return "the daemon is off the network", nil
		case !n.Running && (time.Since(start) > startWait || ctx.Err() != nil):
			return "the daemon is not running", nil
		case n.Running && time.Since(n.Started) > CatchUpWait:
			return "the daemon has reached no member", nil
		case ctx.Err() != nil:
			return "", ctx.Err()
		}
	}
}
