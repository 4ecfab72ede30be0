package reporter

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"meshd/admission"
	"meshd/internal/archive"
	"meshd/internal/peers"
	"meshd/internal/status"
	"meshd/membership"
)

// note is what goes over the wire. Unknown fields are ignored.
type note struct {
	Presence *status.Presence `json:"presence,omitempty"`
	// Receipts are the peer's own, and Relayed those of other members.
	Receipts []peers.Signed `json:"receipts,omitempty"`
	Relayed  []peers.Signed `json:"relayed,omitempty"`
	// Spare is a receipt that the peer has sent to its line's sender, and wants handed on in case that copy is lost.
	Spare *peers.Signed `json:"spare,omitempty"`
	// Ask lists the lines whose receipts the peer wants, now and whenever they change.
	Ask []string `json:"ask,omitempty"`
	// Seek asks for the receipts of the members that the peer cannot reach.
	Seek []search `json:"seek,omitempty"`
	// History is for package archive.
	History *archive.Message `json:"history,omitempty"`
	// Requests are a machine's open ones, for one member who may answer them.
	Requests *peers.Parcel `json:"requests,omitempty"`
	// Twin says that the peer has seen this machine's key run on two machines.
	Twin bool `json:"twin,omitempty"`
	// Card is a guest's presence, and Guests what a member says of guests.
	Card   *peers.Card   `json:"card,omitempty"`
	Guests []peers.Vouch `json:"guests,omitempty"`
	// Lines are for a guest, and CaughtUp says that it now has all that the member held when it came.
	Lines    [][]byte `json:"lines,omitempty"`
	CaughtUp bool     `json:"caught_up,omitempty"`
}

type search struct {
	ID    string           `json:"id"`
	Nodes []membership.Key `json:"nodes"`
	// Hops is how many times more it may be handed on.
	Hops int `json:"hops,omitempty"`
}

// received is a note whose receipts have been filed. Relayed has those that were news.
type received struct {
	note
	from membership.Key
	// twin is set if it showed its sender to run on two machines, and late if that one misjudges this clock.
	twin, late bool
	// guest is set if its sender is one, and vouches if it spoke of any. Reached has those to which it showed a new way.
	guest, vouches bool
	reached        []membership.Key
}

// maxWaiting is the most notes that wait for Run. Whoever asked in a later one asks again.
const maxWaiting = 10_000

// Note takes what a member sent. The stream says who that is, so a member can
// speak for another machine only with that one's signature.
func (c *Reporter) Note(peer membership.Key, body []byte) {
	r := received{from: peer}
	if err := json.Unmarshal(body, &r.note); err != nil {
		c.logger.Debug("bad note", "peer", peer.Short(), "error", err)
		return
	}
	if r.Requests != nil {
		c.takeParcel(*r.Requests)
		return
	}
	if r.History != nil {
		if c.History != nil {
			c.History(peer, *r.History)
		}
		return
	}
	if c.asGuest != nil && (len(r.Lines) > 0 || r.CaughtUp) {
		c.asGuest.lines(r.Lines, r.CaughtUp)
	}
	r.Lines = nil
	c.take(r)
}

// take files a note, and leaves the rest to Run.
func (c *Reporter) take(r received) {
	peer := r.from
	r.reached, r.vouches = c.vouched(r), len(r.Guests) > 0
	r.Card, r.Guests = nil, nil
	if r.guest && c.Peers.Get(peer).Guest == nil {
		r.Receipts = nil
	}
	if r.Presence != nil {
		r.twin = c.Peers.Post(peer, *r.Presence, c.ledger.Now())
		r.Presence = &status.Presence{}
	}
	var news []peers.Signed
	for _, s := range r.Receipts {
		if s, ok := c.accept(s.From(peer)); ok {
			news, r.late = append(news, s), r.late || s.Late && s.State == admission.Deferred
		}
	}
	for _, s := range r.Relayed {
		if !c.isNews(s) {
			continue
		}
		if s, ok := c.accept(s); ok {
			news = append(news, s)
		}
	}
	if err := c.Receipts.Put(news...); err != nil {
		c.logger.Warn("cannot file receipts", "error", err)
	}
	r.Receipts, r.Relayed = nil, news
	r.Ask = slices.DeleteFunc(r.Ask[:min(len(r.Ask), maxAsk)], func(id string) bool { return c.line(id) == nil })
	r.Seek = slices.DeleteFunc(r.Seek[:min(len(r.Seek), maxAsk)], func(s search) bool { return c.line(s.ID) == nil })
	c.record(func(e *events) {
		if r.Twin {
			c.twin = c.ledger.Now()
		}
		if len(e.notes) < maxWaiting {
			e.notes = append(e.notes, r)
		}
	})
	c.announce()
}

// SendHistory sends a message of package archive.
func (c *Reporter) SendHistory(ctx context.Context, peer membership.Key, m archive.Message) error {
	return c.network.Tell(ctx, peer, note{History: &m}.encode())
}

// isNews reports whether a receipt that came through another member is a member's or a guest's own, and later than the one held.
func (c *Reporter) isNews(s peers.Signed) bool {
	roster := c.ledger.Shared()
	if old, had := c.Receipts.Brief(s.ID, s.Node); roster == nil || had && old.Clock >= s.Clock || s.Node == c.ledger.Team().Key() {
		return false
	}
	_, member := roster.Member(s.Node)
	return (member || c.Peers.Get(s.Node).Guest != nil) && s.Verify(roster.Collective())
}

// accept reports whether a receipt is for a line that went to its machine. For this
// machine's own line, it holds the receipt against what is known of the clocks.
func (c *Reporter) accept(s peers.Signed) (peers.Signed, bool) {
	h := c.line(s.ID)
	if h == nil || !c.addressedTo(h, s.Node) {
		return s, false
	}
	s.ID = h.ID // One copy serves all its receipts.
	if c.Peers.Get(s.Node).Guest != nil {
		s = s.With(s.Cleaned(peers.GuestSessions))
	}
	if dated := h.Kind.Traits().Holds || h.ForMS > 0; dated && h.Sender == c.ledger.Team().Key() {
		// A receipt that was long on its way only makes that clock look slower than it is.
		ahead := max(s.Cleaned(0).Clock-c.ledger.Now().UnixMilli(), c.Peers.Get(s.Node).AheadMS)
		s = s.With(s.Against(time.Duration(ahead) * time.Millisecond))
	}
	return s, true
}
