package client

import (
	"meshd/internal/config"
	"meshd/internal/status"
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
	Unguarded  int           `json:"unguarded"`
	Trouble    string        `json:"trouble,omitempty"`
}

// OverviewOf sums up a snapshot.
func OverviewOf(s *status.Snapshot) Overview { return overviewOf(s, s.Current()) }

// emptyOverview has the lists that are never null.
func emptyOverview() Overview {
	return Overview{Addrs: []string{}, Peers: []status.Machine{}, InForce: []status.Line{}, Evicted: []status.Line{}, Overridden: []status.Line{}}
}

func overviewOf(s *status.Snapshot, machines []status.Machine) Overview {
	o := Overview{
		Collective: s.Collective, Share: config.Local, Name: s.Name, Node: s.Self, Role: s.Role(),
		Running: s.Network.Running, Addrs: []string{}, Peers: machines[1:], Trouble: s.Network.Trouble,
		Overridden: s.Overridden(), Unguarded: machines[0].Unguarded,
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
