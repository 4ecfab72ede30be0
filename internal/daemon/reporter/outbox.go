package reporter

import (
	"bytes"
	"context"
	"encoding/json"
	"sync"
	"time"

	"meshd/internal/status"
	"meshd/membership"
)

const (
	// noteRows bounds the receipts and their sessions in one note, and with it the note's size.
	noteRows = 2000
	retry    = time.Second
)

// An outbox holds the latest of what one peer has yet to be told, so a slow
// peer costs bounded memory and holds up nobody else.
type outbox struct {
	stop context.CancelFunc
	kick chan struct{}

	mu       sync.Mutex
	receipts map[string]status.Receipt
	presence *status.Presence
	ask      []string
}

func (c *Reporter) outboxFor(ctx context.Context, senders *sync.WaitGroup, peer membership.Key) *outbox {
	if out := c.outboxes[peer]; out != nil {
		return out
	}
	out := &outbox{kick: make(chan struct{}, 1), receipts: map[string]status.Receipt{}}
	ctx, out.stop = context.WithCancel(ctx)
	c.outboxes[peer] = out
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

func (o *outbox) putReceipt(r status.Receipt)   { o.put(func() { o.receipts[r.ID] = r }) }
func (o *outbox) putPresence(s status.Presence) { o.put(func() { o.presence = &s }) }
func (o *outbox) putAsk(ids []string)           { o.put(func() { o.addAsk(ids) }) }

func (o *outbox) addAsk(ids []string) {
	o.ask = append(o.ask, ids...)
	o.ask = o.ask[max(len(o.ask)-maxAsk, 0):]
}

// next takes out one note's worth. Receipts go first: someone is waiting for them.
func (o *outbox) next() (n note, ok bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	rows := 0
	for id, r := range o.receipts {
		if rows += 1 + len(r.Sessions); rows > noteRows {
			break
		}
		n.Receipts = append(n.Receipts, r)
		delete(o.receipts, id)
	}
	if len(n.Receipts) == 0 {
		n.Presence, n.Ask, o.presence, o.ask = o.presence, o.ask, nil, nil
	}
	return n, len(n.Receipts)+len(n.Ask) > 0 || n.Presence != nil
}

// restore puts back what could not be sent, unless something newer has come.
func (o *outbox) restore(n note) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, r := range n.Receipts {
		if _, newer := o.receipts[r.ID]; !newer {
			o.receipts[r.ID] = r
		}
	}
	if o.presence == nil {
		o.presence = n.Presence
	}
	o.addAsk(n.Ask)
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
			if n.Presence != nil {
				n.Presence.Clock = c.ledger.Now().UnixMilli()
			}
			if c.network.Tell(ctx, peer, n.encode()) == nil {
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
