package status

import (
	"slices"
	"time"

	"meshd/admission"
	"meshd/internal/line"
	"meshd/membership"
	"meshd/steer"
)

// The states of a report, besides expired.
const (
	Queued    = "queued"
	Delivered = "delivered"
)

// Stop is the kind of a stop's report. Its line is a pause.
const Stop steer.Kind = "stop"

// Report says what became of a line on the machines that it is addressed to.
type Report struct {
	ID string `json:"id"`
	// Kind is the line's, or stop.
	Kind    steer.Kind `json:"kind"`
	To      string     `json:"to"`
	State   string     `json:"state"`
	Expires time.Time  `json:"expires"`
	// Outcome is the worst of the machines'.
	Outcome Outcome `json:"outcome"`
	// Standing is set for a veto that blocks tool calls, and is not lifted here.
	Standing bool             `json:"standing,omitempty"`
	Machines []MachineReceipt `json:"machines"`
	Sessions []SessionReceipt `json:"sessions"`
	// Notes say what a person would otherwise get wrong.
	Notes []string `json:"notes"`
	// Unasked is set if the daemon was not waited for, so that who is connected is not known.
	Unasked bool `json:"-"`
	// DaemonUp is set while receipts can still arrive.
	DaemonUp bool `json:"-"`
}

// MachineReceipt is one machine's part of a report.
type MachineReceipt struct {
	Name    string          `json:"name"`
	Node    membership.Key  `json:"node"`
	State   admission.State `json:"state"`
	Reason  string          `json:"reason"`
	Outcome Outcome         `json:"outcome"`
	// Doubts is empty exactly if the outcome is ok. Warning has those of a machine that has confirmed, and what else is worth knowing of it.
	Doubts  []Doubt `json:"doubts"`
	Warning string  `json:"warning"`
	// Unguarded counts the addressed agents there that no hook covers, and Omitted
	// the sessions that are not listed for want of room.
	Unguarded int `json:"unguarded"`
	Omitted   int `json:"omitted,omitempty"`
	// Twin is set if its key runs on two machines, of which only one has answered.
	Twin bool `json:"twin,omitempty"`
	// Indirect is set if it is reached only through another member.
	Indirect bool `json:"-"`
	// Said is its whole receipt.
	Said Receipt `json:"-"`
	// Overridden is set if a later resume has ended all of a pause there, or a lift a veto that stands here.
	Overridden bool      `json:"overridden"`
	Connected  bool      `json:"connected"`
	Seen       time.Time `json:"seen,omitzero"`
}

// SessionReceipt is one session's part of a report.
type SessionReceipt struct {
	ID          string         `json:"id"`
	Machine     string         `json:"machine"`
	Node        membership.Key `json:"node"`
	State       string         `json:"state"`
	NeedsPrompt bool           `json:"needs_prompt,omitempty"`
	// These count the processes of its commands: those that a stop has suspended or
	// ended, and those that still run.
	Suspended int `json:"suspended"`
	Killed    int `json:"killed"`
	Running   int `json:"still_running"`
}

// Resumed reports whether a pause has been ended on every machine that confirmed it.
func (r Report) Resumed() bool {
	return slices.ContainsFunc(r.Machines, func(m MachineReceipt) bool { return m.Overridden }) &&
		!slices.ContainsFunc(r.Machines, func(m MachineReceipt) bool { return m.State == admission.Confirmed && !m.Overridden })
}

// Pending counts the addressed machines that have not answered.
func (r Report) Pending() (n int) {
	for _, m := range r.Machines {
		if m.State == Pending {
			n++
		}
	}
	return n
}

// Settling reports whether a machine that is in reach is still at work on its commands, or has yet to answer again.
func (r Report) Settling() bool {
	return slices.ContainsFunc(r.Machines, func(m MachineReceipt) bool {
		return m.Connected && m.Said.Stopping() || (m.Connected || m.Indirect) && (m.Doubted(Away) || m.Doubted(Behind))
	})
}

// Has reports whether any session is in the state.
func (r Report) Has(state string) bool {
	return slices.ContainsFunc(r.Sessions, func(s SessionReceipt) bool { return s.State == state })
}

// Report says what became of a line, from the receipts in the snapshot. Its notes and warnings are empty.
func (s *Snapshot) Report(h *line.Held) Report {
	r := Report{
		ID: h.ID, Kind: steer.Kind(h.Verb()), To: s.Describe(h.To), State: Queued, Expires: Instant(h.Expires()), Outcome: OK,
		Machines: []MachineReceipt{}, Sessions: []SessionReceipt{}, Notes: []string{}, DaemonUp: s.Network.Running,
	}
	// The others still obey a line that was lifted here alone.
	elsewhere := *h
	elsewhere.Lifted = h.Lifted && !s.liftedOnlyHere(h)
	r.Standing = h.Standing() && !elsewhere.Lifted
	if h.ForThisMachine {
		own := s.Receipt(h)
		own.NoHook = own.NoHook && !h.Unseen // Without a store, a hook that ran left no trace.
		r.add(MachineReceipt{Name: s.Name, Node: s.Self, Connected: true, Twin: s.Network.Twin && !h.LocalOnly}, own)
	}
	for _, m := range append(s.Teammates(), s.Guests()...) {
		if !s.awaits(h, m.Key) {
			continue
		}
		got, ok := s.Receipts[m.Key]
		left := s.Network.Peers[m.Key].Left
		if left && h.To.Node == "" {
			continue
		}
		if h.LocalOnly {
			got.State, got.Reason = admission.Refused, "never sent to it"
		} else if left {
			got = Receipt{State: admission.Refused, Reason: "it has left the team"}
		} else if !ok {
			got.State = Pending
		}
		if ok && got.State == admission.Refused && got.level() < min(2, levelFor(h)) && (h.To.Repo != "" || h.Long()) {
			got.Reason = "its meshd does not enforce a line to a repository, or one of over 24h, and needs an upgrade"
		}
		peer := s.Network.Peers[m.Key]
		r.add(MachineReceipt{Name: m.Name, Node: m.Key, Connected: peer.Connected, Seen: Instant(peer.Seen), Twin: peer.Twin, Indirect: peer.Indirect}, got)
	}
	for _, pass := range s.unseenPasses(h) {
		r.add(MachineReceipt{Name: pass.Name, Node: pass.Key, Indirect: s.awaitsGuests()}, Receipt{State: Pending})
	}
	for i := range r.Machines {
		m := &r.Machines[i]
		m.Outcome, m.Doubts = judge(&elsewhere, *m, s.Now)
		if m.Outcome.Compare(r.Outcome) > 0 {
			r.Outcome = m.Outcome
		}
		if knowsNoRules(h, m.Said) {
			m.Reason = tooOldForRules
		}
	}
	if h.Expired(s.Now) && h.Kind.Traits().Holds {
		r.State, r.Sessions = Expired, []SessionReceipt{}
		for i := range r.Machines {
			r.Machines[i].Unguarded, r.Machines[i].Said.Sessions = 0, nil
		}
	} else if h.Expired(s.Now) && r.State == Queued {
		r.State = Expired
	}
	return r
}

func (r *Report) add(m MachineReceipt, got Receipt) {
	got.Overridden = got.Overridden || r.Standing && got.Reason == lifted
	m.Said, m.State, m.Reason, m.Overridden, m.Unguarded, m.Omitted = got, got.State, got.Reason, got.Overridden, got.Unguarded, got.Omitted
	if got.Reached {
		r.State = Delivered
	}
	r.Machines = append(r.Machines, m)
	for _, s := range got.Sessions {
		running := s.Running
		for _, u := range s.Unreached {
			running += u.Count
		}
		r.Sessions = append(r.Sessions, SessionReceipt{s.ID, m.Name, m.Node, s.State, s.NeedsPrompt, s.Suspended, s.Killed, running})
	}
}

// Doubted reports whether the machine has a doubt with a word.
func (m MachineReceipt) Doubted(why string) bool {
	return slices.ContainsFunc(m.Doubts, func(d Doubt) bool { return d.Why == why })
}

// Leading returns the pause in force that comes nearest to stopping everything, or nil.
// The views and the metrics show its outcome.
func (s *Snapshot) Leading() (lead *line.Held) {
	reach := func(h *line.Held) int {
		return 4*btoi(h.To.Whole()) + 2*btoi(s.Placed(h).To.Node == "") + btoi(h.Stops() != steer.Leave)
	}
	inForce, _ := s.InForce() // oldest first
	for _, l := range inForce {
		if h := s.Line(l.ID); l.Kind.Traits().Holds && (lead == nil || reach(h) >= reach(lead)) {
			lead = h
		}
	}
	return lead
}
