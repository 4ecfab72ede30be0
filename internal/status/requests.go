package status

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"meshd/internal/approval"
	"meshd/membership"
	"meshd/steer"
)

// Request is a call, on any machine, that needs a person's answer. Its texts are safe to print.
type Request struct {
	ID      string         `json:"id"`
	Machine string         `json:"machine"`
	Node    membership.Key `json:"node"`
	Session string         `json:"session"`
	Rule    string         `json:"rule"`
	Reason  string         `json:"reason"`
	Tool    string         `json:"tool"`
	Command string         `json:"command"`
	Since   time.Time      `json:"since"`
	// Waiting is false once the call has been refused for want of an answer. An allow then lets it through the next time.
	Waiting bool `json:"waiting"`
	// MayAnswer is false for a request of this machine's that only a teammate can answer, and Barred then says why.
	MayAnswer bool  `json:"may_answer"`
	Barred    error `json:"-"`
}

// Answers reports whether this machine may answer the other machines' requests.
func (t Team) Answers() bool {
	return t.Sharing && steer.Terms{}.Check(steer.Role(t.Role()), false) == nil
}

// CheckAnswer returns why this machine may not answer for a standing veto on a machine, or nil if it may.
func (t Team) CheckAnswer(terms steer.Terms, sameMachine bool) error {
	role := steer.Local
	if t.Sharing {
		role = steer.Role(t.Role())
	}
	return terms.Check(role, sameMachine)
}

// Requests returns this machine's requests and those that it has heard of. Those that wait come first, and then the oldest.
func (s *Snapshot) Requests(own []approval.Open) []Request {
	requests := []Request{}
	for _, o := range own {
		requests = append(requests, s.request(s.Self, o.Shared, s.CheckAnswer(o.Veto.Terms(), true)))
	}
	for key, heard := range s.Network.Requests {
		peer := s.Network.Peers[key]
		if !s.Answers() || !peer.Connected && !peer.Indirect {
			continue
		}
		for _, r := range heard {
			r.Since -= peer.AheadMS
			requests = append(requests, s.request(key, r, nil))
		}
	}
	slices.SortFunc(requests, func(a, b Request) int {
		return cmp.Or(btoi(b.Waiting)-btoi(a.Waiting), a.Since.Compare(b.Since), strings.Compare(a.ID, b.ID))
	})
	return requests
}

func (s *Snapshot) request(node membership.Key, r approval.Shared, barred error) Request {
	return Request{
		ID: Clean(r.ID), Machine: s.NameOf(node.String()), Node: node, Session: steer.CleanSessionID(r.Session), Rule: Clean(r.Rule),
		Reason: approval.Cut(r.Reason), Tool: Clean(r.Tool), Command: approval.Cut(r.Command), Since: Instant(plausible(r.Since)),
		Waiting: r.Waiting, MayAnswer: barred == nil, Barred: barred,
	}
}

// Call returns what the request is for: its command, or else its tool.
func (r Request) Call() string { return cmp.Or(r.Command, r.Tool) }
