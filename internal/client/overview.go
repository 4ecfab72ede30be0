package client

import (
	"context"
	"slices"

	"meshd/internal/config"
	"meshd/internal/status"
	"meshd/internal/words"
	"meshd/membership"
)

// Overview is the JSON of meshd status.
type Overview struct {
	Collective string           `json:"collective"`
	Share      config.Share     `json:"share"`
	Name       string           `json:"name"`
	Node       membership.Key   `json:"node"`
	Role       string           `json:"role"`
	Running    bool             `json:"running"`
	Addrs      []string         `json:"addrs"`
	Peers      []status.Machine `json:"peers"`
	InForce    []status.Line    `json:"in_force"`
	Evicted    []status.Line    `json:"evicted"`
	// Overridden are this machine's own pauses that a teammate's resume has ended.
	Overridden []status.Line `json:"overridden"`
	// Rules counts the rules in force, the team's and this machine's own.
	Rules     int    `json:"rules"`
	Unguarded int    `json:"unguarded"`
	Trouble   string `json:"trouble,omitempty"`
	// UnwrittenStop is as in [status.Snapshot].
	UnwrittenStop bool `json:"unwritten_stop,omitempty"`
}

// OverviewOf sums up a snapshot.
func OverviewOf(s *status.Snapshot) Overview { return overviewOf(s, s.Current()) }

func overviewOf(s *status.Snapshot, machines []status.Machine) Overview {
	o := Overview{
		Collective: s.Collective, Share: config.Local, Name: s.Name, Node: s.Self, Role: s.Role(),
		Running: s.Network.Running, Addrs: []string{}, Peers: machines[1:], Trouble: s.Network.Trouble, UnwrittenStop: s.UnwrittenStop,
		Overridden: s.Overridden(), Unguarded: machines[0].Unguarded, Rules: len(s.Rules.Team.Rules) + len(s.Rules.Own.Rules),
	}
	if s.Sharing {
		o.Share = config.Team
	}
	if o.Running {
		o.Addrs = append(o.Addrs, s.Network.Addrs...)
	}
	o.InForce, o.Evicted = s.InForce()
	return o
}

// Status is what meshd status shows.
type Status struct {
	Overview Overview
	// Tallies counts each machine's sessions in words.
	Tallies map[membership.Key]string
	// Stuck is as in [status.Network], and Behind is set if the hook's files lack a change.
	Stuck, Behind bool
	// Rules sums up the rules in words, and OwnerHolds is from [words.OwnerHolds].
	Rules, OwnerHolds string
}

// Status wakes the daemon, and sums up the machine.
func (c *Client) Status(ctx context.Context) (Status, error) {
	if s, ok := statusQuery.askAndWait(ctx, c, struct{}{}, viewWait); ok {
		return s, nil
	}
	s, err := c.Snapshot(c.Wake(ctx))
	if err != nil {
		return Status{}, err
	}
	machines, tallies := s.Current(), map[membership.Key]string{}
	for _, m := range machines {
		tallies[m.Node] = words.Tally(m)
	}
	return Status{overviewOf(s, machines), tallies, s.Network.Stuck, s.Behind(), words.Rules(s.RuleList(false)), words.OwnerHolds(s, machines)}, nil
}

// Listing is what meshd sessions shows.
type Listing struct {
	Sessions []status.Session
	// Running and Stuck are as in [status.Network], and Alone is set if there are no other machines.
	Running, Stuck, Alone bool
	// Unguarded names the machines that run agents with no hook, which are not among the sessions.
	Unguarded []string
}

// Sessions returns every member's sessions; the ended and long silent ones only if all is set.
func (c *Client) Sessions(ctx context.Context, all bool) (Listing, error) {
	if !all {
		if l, ok := sessionsQuery.askAndWait(ctx, c, struct{}{}, viewWait); ok {
			for i := range l.Sessions {
				l.Sessions[i].Listed = true // A session's JSON leaves that out.
			}
			return l, nil
		}
	}
	s, err := c.Look(ctx)
	if err != nil {
		return Listing{}, err
	}
	c.CountTokens(s, all)
	list := s.Current
	if all {
		list = s.Machines
	}
	machines := list()
	l := Listing{Sessions: status.Sessions(machines, all), Running: s.Network.Running, Stuck: s.Network.Stuck, Alone: len(machines) == 1}
	slices.SortStableFunc(l.Sessions, status.Needier)
	for _, m := range machines {
		if m.Unguarded > 0 {
			l.Unguarded = append(l.Unguarded, m.Name)
		}
	}
	return l, nil
}
