package testbed

import "time"

// These are the JSON that scripts depend on. They are declared apart from the
// product's own types, so that renaming a key there fails a test.

// Identity is the output of init, join and leave.
type Identity struct {
	Collective, Name, Node, Role string
	RecoveryKey                  string `json:"recovery_key"`
}

// Invitation is the output of invite.
type Invitation struct{ ID, Ticket, Role string }

// Offer is the output of init --relay.
type Offer struct{ Name, Node, Offer string }

// Ping is the output of ping.
type Ping struct {
	Name, Via, Address, Error string
	Reachable                 bool
	RTT                       float64 `json:"rtt_ms"`
}

// Status is the output of status.
type Status struct {
	Collective, Share, Name, Node, Role string
	Running                             bool
	Unguarded                           int
	Addrs                               []string
	Peers                               []Member
	InForce                             []Line `json:"in_force"`
}

// Peer returns the peer of that name, or the zero Member.
func (s Status) Peer(name string) Member {
	for _, m := range s.Peers {
		if m.Name == name {
			return m
		}
	}
	return Member{}
}

// Member is an entry of members, or a peer in status.
type Member struct {
	Name, Node, Role   string
	Connected, Relayed bool
	Relays, Left       bool
	Via, Relay         string
	RTT                float64 `json:"rtt_ms"`
	Seen               time.Time
	Unguarded          int
}

// Line is an entry of log.
type Line struct {
	ID, Kind, From, To, Text, Role, State, Reason string
	Except                                        []string
	EndedOn                                       []string `json:"overridden_on"`
}

// Session is an entry of sessions.
type Session struct {
	ID, Machine, Harness, Lane, Project, State string
	Paused, Stopped, Interrupted               bool
	Calls                                      int `json:"calls_per_minute"`
	Running                                    []Running
}

// Running is one of a session's commands.
type Running struct {
	Program   string
	Suspended bool
}

// Report is the output of a sending command, and of receipts.
type Report struct {
	ID, Kind, To, State, Outcome string
	Expires                      time.Time
	Machines                     []MachineReceipt
	Sessions                     []SessionReceipt
	Notes                        []string
}

// Machine returns the receipt of the machine of that name, or the zero one.
func (r Report) Machine(name string) MachineReceipt {
	for _, m := range r.Machines {
		if m.Name == name {
			return m
		}
	}
	return MachineReceipt{}
}

// Session returns the receipt of the session with that id, or the zero one.
func (r Report) Session(id string) SessionReceipt {
	for _, s := range r.Sessions {
		if s.ID == id {
			return s
		}
	}
	return SessionReceipt{}
}

// MachineReceipt is what became of a line on a machine.
type MachineReceipt struct {
	Outcome                            string
	Doubts                             []struct{ Why, Text string }
	Name, Node, State, Reason, Warning string
	Unguarded                          int
}

// SessionReceipt is what became of a line in a session.
type SessionReceipt struct {
	ID, Machine, State string
	Suspended, Killed  int
}

// Record is a line of admitted.jsonl, which has a Role, or of dropped.jsonl, which has a Reason.
type Record struct {
	ID, Node, Role, Reason string
	MS                     int64
}

// Happening is an entry of history.
type Happening struct {
	Event, Machine, Line, Kind, From, To, Text, Session, Tool, How, By, Signed string
	Count                                                                      int
	Commands, Programs                                                         []string
	Says, Only, Why, Repo, Via                                                 string
}

// Row is an entry of ps.
type Row struct {
	Session, User, Command, State, Why string
	PID                                int
	Since                              time.Time
}
