package mesh

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"meshd/internal/catchup"
	"meshd/membership"
)

// catchUpWithSome asks the next few members in turn, if anything has changed
// here since they last agreed. Each node starts from its own key, so that they
// do not all ask the same ones. Now and then one is asked regardless.
func (m *Mesh) catchUpWithSome() {
	links := m.usableLinks()
	if len(links) == 0 {
		return
	}
	round, sum := int(m.rounds.Add(1)%(1<<20)), m.view(m.editIndex()).Sum()
	if round%idleRounds == 0 {
		links[(int(m.self[0])+round/idleRounds)%len(links)].behind.raise()
	}
	links = slices.DeleteFunc(links, func(l *link) bool { return l.agrees(sum) })
	for i := range min(peersPerRound, len(links)) {
		links[(int(m.self[0])+peersPerRound*round+i)%len(links)].behind.raise()
	}
}

// agrees reports whether the peer was found to lack nothing while this node held what sum stands for.
func (l *link) agrees(sum catchup.Sum) bool {
	agreed := l.agreed.Load()
	return agreed != nil && *agreed == sum
}

// keepUp runs a link's catch-ups, one after another on one stream.
func (l *link) keepUp() {
	for l.ctx.Err() == nil {
		s, err := openStream(l.ctx, l.conn, protoCatchUp)
		if err == nil {
			err = l.askWhenBehind(newWire(s))
			_ = s.Reset()
		}
		l.m.log.Debug("catch-up stopped", "peer", l.key.Short(), "err", err)
		l.probe()
		l.behind.raise()
		sleep(l.ctx, jitter(steadyRedial))
	}
}

func (l *link) askWhenBehind(w wire) error {
	pace := rate.NewLimiter(exchangesPerSecond, 1)
	for await(l.ctx, l.behind) {
		if err := pace.Wait(l.ctx); err != nil {
			return err
		}
		if err := l.ask(w); err != nil {
			return err
		}
	}
	return l.ctx.Err()
}

func (l *link) ask(w wire) error {
	defer l.m.asking.take(l.ctx, l.m.turnWait())()
	x := l.newExchange(w)
	if err := x.write(pack(frame{kindCompare, x.view.Open()})); err != nil {
		return err
	}
	return x.run()
}

func (m *Mesh) turnWait() time.Duration { return jitter(exchangeWait + m.host.lag.times(dialTrips)) }

func (m *Mesh) serveCatchUp(l *link, w wire) error {
	if !await(l.ctx, l.gossiping) {
		return l.ctx.Err()
	}
	// An honest peer may open another stream before this end has seen the last one fail.
	defer l.exchanges.Add(-1)
	if l.exchanges.Add(1) > 2 {
		return errors.New("too many catch-ups at once")
	}
	for {
		if err := w.awaitFrame(); err != nil {
			return err
		}
		if err := l.answer(w); err != nil {
			return err
		}
	}
}

func (l *link) answer(w wire) error {
	if err := l.contact.exchangeBudget.Wait(l.ctx); err != nil {
		return err
	}
	defer l.m.answering.take(l.ctx, l.m.turnWait())()
	return l.newExchange(w).run()
}

// An exchange drives one catch-up. Each turn is the items that the other side
// lacks, then a message for its [catchup.View].
type exchange struct {
	*link
	wire  wire
	view  *catchup.View
	index *editIndex
	held  parcel // edits are judged together, so they wait for the last of them
	// busy is set once an item has gone either way.
	busy bool
}

func (l *link) newExchange(w wire) *exchange {
	index := l.m.editIndex()
	return &exchange{link: l, wire: w, view: l.m.view(index), index: index}
}

func (m *Mesh) view(index *editIndex) *catchup.View {
	buckets, horizon := m.cfg.Log.Shelves()
	// Nobody would take a former member's lines, so they would differ for ever.
	lines := slices.DeleteFunc(slices.Clone(buckets), func(b catchup.Bucket) bool { return !isMember(index.roster, b.Node) })
	return catchup.NewView(index.entries, m.book.bucket(index.roster), lines, horizon, &m.digests)
}

func (x *exchange) run() error {
	ctx, cancel := context.WithTimeout(x.ctx, exchangeTimeout)
	defer cancel()
	defer resetWhenDone(ctx, x.wire.stream)()
	for range catchup.MaxTurns {
		msg, err := x.receive(ctx)
		if err != nil {
			return err
		}
		turn, err := x.view.Answer(msg)
		if err != nil {
			return err
		}
		if err := x.send(turn); err != nil {
			return err
		}
		if turn.Partial {
			x.behind.raise()
		}
		x.busy = x.busy || turn.Partial || len(turn.Send) > 0
		if turn.Done {
			return x.finish(ctx)
		}
	}
	return fmt.Errorf("no end after %d turns", catchup.MaxTurns)
}

func (x *exchange) finish(ctx context.Context) error {
	if !x.busy {
		x.agreed.Store(new(x.view.Sum()))
	} else if x.agreed.Load() == nil && x.rechecks.Add(1) <= maxRechecks {
		x.behind.raise() // Someone may be waiting to know that it has all.
	}
	return x.flushEdits(ctx)
}

// receive takes in the items of the other side's turn, and returns its message.
func (x *exchange) receive(ctx context.Context) ([]byte, error) {
	for {
		_ = x.wire.stream.SetReadDeadline(time.Now().Add(stallTimeout))
		f, err := x.wire.next(maxFrame)
		if err != nil {
			return nil, err
		}
		x.hear()
		if err := pay(ctx, x.contact.catchUpBudget, len(f.body)+waitingCost); err != nil {
			return nil, err
		}
		if f.kind == kindCompare {
			return f.body, nil
		}
		x.busy = true
		if err := x.take(ctx, f); err != nil {
			return nil, err
		}
	}
}

func (x *exchange) take(ctx context.Context, f frame) error {
	if f.kind == kindEdit {
		if x.held.add(f); x.held.size > maxEdits {
			return fmt.Errorf("more than %d bytes of edits", maxEdits)
		}
		return nil
	}
	if err := x.flushEdits(ctx); err != nil {
		return err
	}
	if !x.m.isMember(x.key) {
		return errNotMember
	}
	switch f.kind {
	case kindRecord:
		_, err := x.m.takeRecords([][]byte{f.body})
		return err
	case kindLine:
		if len(f.body) > maxLine {
			return fmt.Errorf("a line of %d bytes, over %d", len(f.body), maxLine)
		}
		x.m.cfg.Log.Offer(ctx, x.key, f.body)
	}
	return nil
}

func (x *exchange) flushEdits(ctx context.Context) error {
	edits := x.held.edits
	if len(edits) == 0 {
		return nil
	}
	x.held.edits = nil
	_, err := x.m.takeEdits(ctx, edits, true)
	return err
}

func (x *exchange) send(turn catchup.Turn) error {
	// A peer must not be sent lines on the strength of a roster that its own
	// edits have overtaken.
	if turn.Tier > catchup.Edits {
		if err := x.flushEdits(x.ctx); err != nil {
			return err
		}
	}
	var batch []byte
	for _, id := range turn.Send {
		if f, ok := x.item(turn.Tier, id); ok {
			batch = f.appendTo(batch)
		}
		if len(batch) >= maxLine {
			if err := x.write(batch); err != nil {
				return err
			}
			batch = batch[:0]
			x.answered.raise() // on a slow link a ping waits behind all this
		}
	}
	if turn.Reply != nil {
		batch = frame{kindCompare, turn.Reply}.appendTo(batch)
	}
	return x.write(batch)
}

func (x *exchange) write(b []byte) error {
	if err := pay(x.ctx, x.contact.catchUpBudget, len(b)); err != nil {
		return err
	}
	if len(b) > 0 && !x.m.isMember(x.key) {
		return errNotMember
	}
	return x.wire.write(b)
}

// item reports false for one that has gone since the view was taken.
func (x *exchange) item(tier catchup.Tier, id [32]byte) (frame, bool) {
	switch tier {
	case catchup.Edits:
		e, ok := x.index.byID[membership.ID(id)]
		return frame{kindEdit, e.Bytes()}, ok
	case catchup.Addresses:
		raw, ok := x.m.book.raw(id)
		return frame{kindRecord, raw}, ok
	default:
		line, ok := x.m.cfg.Log.Line(id)
		return frame{kindLine, line}, ok
	}
}
