package reporter

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"sync"
	"time"

	"meshd/internal/peers"
	"meshd/internal/status"
	"meshd/membership"
)

const (
	// noteRows bounds the receipts and their sessions in one note, and with it the note's size.
	noteRows = 2000
	// signedRows is what a receipt counts for besides its sessions.
	signedRows = 5
	retry      = time.Second
)

// An outbox holds the latest of what one peer has yet to be told, so a slow
// peer costs bounded memory and holds up nobody else.
type outbox struct {
	stop context.CancelFunc
	kick chan struct{}
	// presenceFirst is set on a guest, whose receipts mean nothing without its card.
	presenceFirst bool
	// urgent is the same for the presence that waits now.
	urgent bool

	mu       sync.Mutex
	receipts map[receiptKey]peers.Signed
	spare    *peers.Signed
	searches map[string]search
	twin     bool
	presence *status.Presence
	ask      []string
	vouches  map[membership.Key]peers.Vouch
	// lines are for a guest, and caughtUp is to follow them.
	lines    [][]byte
	caughtUp bool

	// These belong to Run: what a member was told of guests, and whether a guest was sent the lines.
	told    map[membership.Key]peers.Vouch
	briefed bool
}

type receiptKey struct {
	id   string
	node membership.Key
	// own is set for this machine's.
	own bool
}

func (c *Reporter) outboxFor(ctx context.Context, senders *sync.WaitGroup, peer membership.Key) *outbox {
	if c.outboxes[peer] == nil {
		c.outboxes[peer] = c.newOutbox(ctx, senders, peer)
	}
	// A link may have gone and come back, and the peer has then forgotten.
	clear(c.outboxes[peer].told)
	return c.outboxes[peer]
}

func (c *Reporter) newOutbox(ctx context.Context, senders *sync.WaitGroup, peer membership.Key) *outbox {
	out := &outbox{
		kick: make(chan struct{}, 1), receipts: map[receiptKey]peers.Signed{}, searches: map[string]search{},
		vouches: map[membership.Key]peers.Vouch{}, told: map[membership.Key]peers.Vouch{}, presenceFirst: c.asGuest != nil,
	}
	ctx, out.stop = context.WithCancel(ctx)
	senders.Go(func() { c.send(ctx, peer, out) })
	return out
}

func (o *outbox) put(change func()) {
	o.mu.Lock()
	change()
	o.mu.Unlock()
	select {
	case o.kick <- struct{}{}:
	default:
	}
}

func (o *outbox) putReceipt(r peers.Signed, own bool) {
	o.put(func() { o.receipts[receiptKey{r.ID, r.Node, own}] = r })
}

func (o *outbox) putVouches(vouches []peers.Vouch) {
	for _, v := range vouches {
		o.put(func() { o.vouches[v.Guest] = v })
	}
}

func (o *outbox) putLines(lines [][]byte, caughtUp bool) {
	o.put(func() { o.lines, o.caughtUp = append(o.lines, lines...), o.caughtUp || caughtUp })
}

// putSearch adds to the search for the same line that is waiting, if any.
func (o *outbox) putSearch(s search) {
	o.put(func() {
		old := o.searches[s.ID]
		fresh := slices.DeleteFunc(slices.Clone(s.Nodes), func(node membership.Key) bool { return slices.Contains(old.Nodes, node) })
		nodes := append(fresh, old.Nodes...)
		o.searches[s.ID] = search{s.ID, nodes[:min(len(nodes), noteRows-1)], max(s.Hops, old.Hops)}
	})
}

func (o *outbox) putSpare(r peers.Signed)       { o.put(func() { o.spare = &r }) }
func (o *outbox) putTwin()                      { o.put(func() { o.twin = true }) }
func (o *outbox) putPresence(s status.Presence) { o.put(func() { o.presence = &s }) }
func (o *outbox) putAsk(ids []string)           { o.put(func() { o.addAsk(ids) }) }

// putPresenceFirst has a presence go ahead of the receipts.
func (o *outbox) putPresenceFirst(s status.Presence) {
	o.put(func() { o.presence, o.urgent = &s, true })
}

func (o *outbox) addAsk(ids []string) {
	o.ask = append(o.ask, ids...)
	o.ask = o.ask[max(len(o.ask)-maxAsk, 0):]
}

// next takes out one note's worth. Receipts go first: someone is waiting for them.
func (o *outbox) next() (n note, ok bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if n, ok := o.nextForGuests(); ok {
		return n, true
	}
	rows := 0
	for key, r := range o.receipts {
		if rows += signedRows + len(r.Sessions); rows > noteRows {
			break
		}
		if delete(o.receipts, key); key.own {
			n.Receipts = append(n.Receipts, r)
		} else {
			n.Relayed = append(n.Relayed, r)
		}
	}
	if rows > 0 {
		return n, true
	}
	if o.spare != nil {
		n.Spare, o.spare = o.spare, nil
		return n, true
	}
	n.Presence, n.Ask, n.Twin, o.presence, o.ask, o.twin = o.presence, o.ask, o.twin, nil, nil, false
	if n.Presence != nil || len(n.Ask) > 0 || n.Twin {
		return n, true
	}
	for id, s := range o.searches {
		if rows += 1 + len(s.Nodes); rows > noteRows {
			break
		}
		n.Seek = append(n.Seek, s)
		delete(o.searches, id)
	}
	return n, len(n.Seek) > 0
}

// nextForGuests takes out what must come before receipts: a presence that lines
// wait behind, those lines, and the cards of guests.
func (o *outbox) nextForGuests() (n note, ok bool) {
	room := noteBytes
	for key, v := range o.vouches {
		if room -= 200; v.Card != nil {
			room -= len(v.Card.Body)
		}
		if room < 0 {
			break
		}
		n.Guests = append(n.Guests, v)
		delete(o.vouches, key)
	}
	for ; len(o.lines) > 0 && room > 0; o.lines = o.lines[1:] {
		n.Lines, room = append(n.Lines, o.lines[0]), room-len(o.lines[0])
	}
	if len(o.lines) == 0 {
		n.CaughtUp, o.caughtUp, o.lines = o.caughtUp, false, nil
	}
	if len(n.Lines) > 0 || n.CaughtUp || (o.presenceFirst || o.urgent) && o.presence != nil {
		n.Presence, o.presence, o.urgent = o.presence, nil, false
	}
	return n, len(n.Guests) > 0 || len(n.Lines) > 0 || n.CaughtUp || n.Presence != nil
}

// restore puts back what could not be sent, unless something newer has come.
func (o *outbox) restore(n note) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for i, r := range slices.Concat(n.Receipts, n.Relayed) {
		key := receiptKey{r.ID, r.Node, i < len(n.Receipts)}
		if _, newer := o.receipts[key]; !newer {
			o.receipts[key] = r
		}
	}
	for _, s := range n.Seek {
		o.searches[s.ID] = s
	}
	o.presence, o.twin = cmp.Or(o.presence, n.Presence), o.twin || n.Twin
	o.addAsk(n.Ask)
	for _, v := range n.Guests {
		if _, newer := o.vouches[v.Guest]; !newer {
			o.vouches[v.Guest] = v
		}
	}
	o.lines, o.caughtUp = append(n.Lines, o.lines...), o.caughtUp || n.CaughtUp
}

// encode leaves < and its like unescaped: at six bytes each, the longest names would not fit a note.
func (n note) encode() []byte {
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(n) // Strings, numbers and flags cannot fail to encode.
	return body.Bytes()
}

func (c *Reporter) send(ctx context.Context, peer membership.Key, out *outbox) {
	for {
		var again <-chan time.Time
		kick := out.kick
		if n, ok := out.next(); ok {
			if c.network.Tell(ctx, peer, c.stamped(n).encode()) == nil {
				continue
			}
			out.restore(n)
			again, kick = time.After(retry), nil
		}
		select {
		case <-ctx.Done():
			return
		case <-kick:
		case <-again:
		}
	}
}
