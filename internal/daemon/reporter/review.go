package reporter

import (
	"crypto/sha256"
	"encoding/json"
	"slices"
	"time"

	"meshd/admission"
	"meshd/internal/line"
	"meshd/internal/status"
)

const (
	// latest is how many of the newest lines, and again of the pauses that hold, have their receipts looked at after every change.
	latest = 64
	// reviewTime is how much of each settleStep may go to the other lines.
	reviewTime = 10 * time.Millisecond
	// few lines are all looked at in each review. Of more, those that are no steers are only once a session has changed, or after lapStep.
	few     = 1000
	lapStep = 10 * time.Minute
	// reviewWait is how long after a steer that ends others the latest receipts are looked at. After any other it is settleStep.
	reviewWait = 30 * time.Millisecond
	// restWait is how long a steer may put off the rest, as more of them tend to follow.
	restWait = time.Second
)

// tracked is a line whose receipt may still change. There may be one for every
// line in the log, so it has a hash of its last receipt and not the receipt.
type tracked struct {
	held *line.Held
	sum  [8]byte
	// clock is that of its last receipt, and turn the review that last looked at it.
	clock int64
	turn  uint32
	// deferred and holds say what that receipt was: holds, that of a pause in force.
	deferred, holds bool
	// steers is set for a steer that has room here.
	steers bool
	// quiet is set on a line from before this run, until it has a receipt. That one is no news: whoever lacks it asks.
	quiet, closed bool
}

// review is the way through the tracked lines, which a busy log has too many of to look at in one go.
type review struct {
	// lines has them in the order of their arrival, and the closed ones until the next lap.
	lines []*tracked
	// left counts those from next on that have to be looked at, and last is when some were.
	next, left int
	last       time.Time
	// steered is when a steer last came.
	steered time.Time
	turn    uint32
	// all counts those of them that are looked at even if they are no steers. A review of the
	// steers does not add to it, or a lap that is longer than a round would never end.
	all int
	// began is when the last lap of all lines did, and due asks for another.
	began time.Time
	due   bool
}

func (r *review) begin(all bool) {
	r.turn, r.left = r.turn+1, len(r.lines)
	if all {
		r.all, r.began, r.due = r.left, time.Now(), false
	}
}

// wait returns the time until more of the lines that are left are to be looked at.
func (r *review) wait(now time.Time) time.Duration {
	switch {
	case r.left == 0:
		return time.Hour
	case now.Sub(r.steered) < restWait:
		return min(restWait-now.Sub(r.steered), restWait-now.Sub(r.last))
	}
	return settleStep - now.Sub(r.last)
}

// untilReview is [review.wait], except that a long review waits for somebody to tell.
func (c *Reporter) untilReview(now time.Time) time.Duration {
	if len(c.outboxes) == 0 && len(c.review.lines) > few {
		return time.Hour
	}
	return c.review.wait(now)
}

// note takes a line's receipt, and reports whether it is news.
func (t *tracked) note(r status.Receipt) bool {
	if t.deferred && r.State == admission.Deferred {
		return false
	}
	data, _ := json.Marshal(r) // Strings, numbers and flags cannot fail to encode.
	digest := sha256.Sum256(data)
	sum := [8]byte(digest[:8])
	news := sum != t.sum && !t.quiet
	t.sum, t.quiet, t.deferred = sum, false, r.State == admission.Deferred
	t.holds = t.held.Kind.Traits().Holds && r.State == admission.Confirmed && !r.Overridden
	return news
}

func (c *Reporter) track(h *line.Held) *tracked {
	t := c.open[h.ID]
	if t == nil {
		t = &tracked{}
		c.open[h.ID], c.review.lines = t, append(c.review.lines, t)
		if c.review.left > 0 { // It lies in the way of those that are left.
			c.review.left++
		}
		if c.review.all > 0 {
			c.review.all++
		}
	}
	t.held, t.steers = h, h.Kind.Steers() && !h.Evicted
	return t
}

// answer sends a line's receipt if it has changed. A sender that is away asks when it is back.
func (c *Reporter) answer(t *tracked, local *status.Local) {
	r, first := local.Receipt(t.held), t.clock == 0
	t.turn = c.review.turn
	if t.note(r) && len(c.outboxes) > 0 {
		signed := c.sign(t, r)
		c.pass(t.held, signed, signed.Node)
		switch {
		case t.held.Sender == c.ledger.Team().Key():
		case c.outboxes[t.held.Sender] == nil:
			c.deposit(t.held, signed)
		case first && t.held.Blocks():
			c.sendSpare(t.held, signed)
		}
	}
	t.closed = r.Settled && !t.deferred || c.ledger.Line(t.held.Hash) == nil
	if t.closed {
		delete(c.open, t.held.ID)
	}
}

// reviewLatest begins a review with the receipts that someone is likely to be watching.
func (c *Reporter) reviewLatest(local *status.Local) {
	all := len(c.review.lines) <= few || time.Since(c.review.began) > lapStep
	if len(c.outboxes) == 0 && !all { // There is nobody to tell, and whoever comes begins a review.
		return
	}
	if c.review.left == 0 && time.Since(c.review.steered) < restWait {
		c.review.last = c.review.steered
	}
	c.review.begin(all || c.review.due)
	lines, pauses := 0, 0
	var first []*tracked
	for _, t := range slices.Backward(c.review.lines) {
		switch {
		case t.closed:
			continue
		case lines < latest:
			lines++
		case t.holds && pauses < latest:
			pauses++
		default:
			continue
		}
		first = append(first, t)
	}
	for _, t := range slices.Backward(first) {
		c.answer(t, local)
	}
}

// reviewRest goes on with the review, for as long as it may.
func (c *Reporter) reviewRest(local *status.Local) {
	r := &c.review
	for r.last = time.Now(); r.left > 0; {
		if r.next >= len(r.lines) {
			r.lines, r.next = slices.DeleteFunc(r.lines, func(t *tracked) bool { return t.closed }), 0
			r.left, r.all = min(r.left, len(r.lines)), min(r.all, len(r.lines))
			continue
		}
		if t := r.lines[r.next]; !t.closed && t.turn != r.turn && (r.all > 0 || t.steers) {
			if time.Since(r.last) > reviewTime {
				return
			}
			c.answer(t, local)
		}
		r.next, r.left, r.all = r.next+1, r.left-1, max(r.all-1, 0)
	}
}
