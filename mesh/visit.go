package mesh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/network"

	"meshd/membership"
)

// A Guest is a node that is no member, and has a pass. It listens nowhere, keeps
// a connection to two members, and trades notes with them. Its methods are safe for concurrent use.
type Guest struct {
	cfg  Config
	visa visa
	host *quietHost
	book *book

	ctx     context.Context
	cancel  context.CancelFunc
	tasks   tasks
	changed signal

	mu      sync.Mutex
	stays   map[membership.Key]*stay
	trouble error
}

// A stay is a guest's dealings with one member. It is guarded by Guest.mu.
type stay struct {
	out      *outbox // set while connected
	busy     bool    // dialling or connected
	failures int
	retry    time.Time
}

// Visit starts a guest. Of cfg it uses Key, Members, Events and Logger, and the
// roster may be empty. [Events.Note] may block. Call [Guest.Close] in any case.
func Visit(ctx context.Context, cfg Config, pass membership.Pass) (*Guest, error) {
	host, err := newQuietHost(cfg.Key, newTCP)
	if err != nil {
		return nil, err
	}
	host.swarm.SetStreamHandler(func(s network.Stream) { _ = s.Reset() })
	g := &Guest{
		cfg: cfg, visa: visa{membership.KeyOf(pass.Key), pass.Visa(membership.KeyOf(cfg.Key))},
		host: host, book: newBook(), changed: newSignal(), stays: map[membership.Key]*stay{},
	}
	_ = g.book.load(pass.Addresses) // The pass has a checksum.
	g.ctx, g.cancel = context.WithCancel(ctx)
	g.tasks.Go(g.keepHosts)
	return g, nil
}

// Tell is as [Mesh.Tell].
func (g *Guest) Tell(_ context.Context, host membership.Key, body []byte) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(body) > maxGuestNote {
		return fmt.Errorf("a note of %d bytes, want at most %d", len(body), maxGuestNote)
	}
	if s := g.stays[host]; s == nil || s.out == nil || !s.out.add(frame{kindNote, body}) {
		return fmt.Errorf("%s is not connected, or not reading", host.Short())
	}
	return nil
}

// Trouble returns why the guest has no member, as far as it knows.
func (g *Guest) Trouble() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.trouble
}

// Close sends the notes that wait, for at most a second, and disconnects.
func (g *Guest) Close() error {
	g.cancel()
	g.tasks.Wait()
	return g.host.Close()
}

// keepHosts dials members one shortly after another, so that those who are asleep hold nothing up.
func (g *Guest) keepHosts() {
	for wait := time.Duration(0); ; {
		select {
		case <-g.ctx.Done():
			return
		case <-g.changed:
		case <-time.After(wait):
		}
		if wait = guestBeat; g.dialNext() {
			wait = hostStagger
		}
	}
}

func (g *Guest) dialNext() (dialled bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	hosts := g.hosts()
	for _, r := range g.book.hosts(g.cfg.Members.Roster()) {
		if g.stays[r.key] == nil {
			g.stays[r.key] = &stay{}
		}
		// With one member in hand, a second can wait longer each time.
		s := g.stays[r.key]
		due := s.retry.Add(time.Duration(hosts) * min(slowestRedial, steadyRedial<<min(s.failures, 10)))
		if hosts < hostsPerGuest && !s.busy && time.Now().After(due) {
			s.busy = true
			g.tasks.Go(func() { g.left(s, g.visit(r, s)) })
			return true
		}
	}
	return false
}

func (g *Guest) hosts() (n int) {
	for _, s := range g.stays {
		if s.out != nil {
			n++
		}
	}
	return n
}

func (g *Guest) left(s *stay, why error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	s.failures, s.retry = s.failures+1, time.Now().Add(jitter(steadyRedial))
	if s.out != nil {
		s.failures, s.retry = 0, time.Now().Add(jitter(firstRedial))
	}
	time.AfterFunc(time.Until(s.retry), g.changed.raise)
	s.out, s.busy = nil, false
	// A member's own word says more than another's silence.
	if !errors.Is(g.trouble, errTurnedAway) {
		g.trouble = why
	}
	g.changed.raise()
}

var errTurnedAway = errors.New("a member refused")

// visit is one stay with a member.
func (g *Guest) visit(r record, s *stay) error {
	ctx, cancel := context.WithTimeout(g.ctx, minDialTimeout+connectTimeout)
	defer cancel()
	conn, err := g.host.dial(ctx, peerID(r.key), r.addrs)
	if err != nil {
		return dialFailure{r.addrs, err}
	}
	defer conn.Close()
	stream, err := openStream(ctx, conn, protoGuest)
	if err != nil {
		return fmt.Errorf("a member takes no guests, and may need an upgrade: %w", brief{err})
	}
	w, greeted := newWire(stream), resetWhenDone(g.ctx, stream)
	_ = stream.SetReadDeadline(time.Now().Add(greetTimeout))
	if err := w.send(jsonFrame(kindVisa, g.visa)); err != nil {
		return brief{err}
	}
	answer, p, err := readParcel[joinAnswer](w.frameReader, kindAnswer, maxEdits)
	if err != nil {
		return brief{err}
	} else if !answer.Granted {
		return fmt.Errorf("%w: %s", errTurnedAway, printable(answer.Reason))
	}
	if err := g.take(p, r.key); err != nil || !greeted() {
		return err
	}
	out := &outbox{filled: newSignal()}
	if !g.settle(s, out) {
		return nil
	}
	g.cfg.Events.Connected(r.key)
	defer g.cfg.Events.Disconnected(r.key)
	over := make(chan struct{})
	defer close(over)
	go g.write(w, out, over)
	return g.read(w, r.key)
}

// settle reports whether the guest still wants another member.
func (g *Guest) settle(s *stay, out *outbox) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.hosts() >= hostsPerGuest {
		return false
	}
	s.out, g.trouble = out, nil
	g.changed.raise()
	return true
}

// take stores edits and addresses, and returns an error unless by them this is a guest, and host a member.
func (g *Guest) take(p parcel, host membership.Key) error {
	var edits []membership.Edit
	for _, raw := range p.edits {
		e, err := membership.ParseEdit(g.cfg.Members.Roster().Collective(), raw)
		if err != nil {
			return err
		}
		edits = append(edits, e)
	}
	if err := g.cfg.Members.AddEdits(g.ctx, edits); err != nil {
		return err
	}
	for _, raw := range p.records {
		if r, err := parseRecord(raw); err == nil && isMember(g.cfg.Members.Roster(), r.key) {
			g.book.put(r)
		}
	}
	return g.check(host)
}

func (g *Guest) check(host membership.Key) error {
	switch roster := g.cfg.Members.Roster(); {
	case !slices.ContainsFunc(roster.Passes(), func(e membership.Entry) bool { return e.Key == g.visa.Pass }):
		return fmt.Errorf("%w: the pass was revoked", errTurnedAway)
	case !isMember(roster, host):
		return errNotMember
	}
	return nil
}

func (g *Guest) write(w wire, out *outbox, over <-chan struct{}) {
	for beat := time.Tick(guestBeat); ; {
		select {
		case <-over:
			return
		case <-beat:
			out.add(frame{kind: kindPing})
		case <-out.filled:
		case <-g.ctx.Done():
			defer time.AfterFunc(time.Second, func() { _ = w.stream.Reset() }).Stop()
			_, notes := out.take()
			_, _ = w.write(notes), w.stream.CloseWrite() // The member hangs up once it has read them.
			<-over
			return
		}
		if urgent, notes := out.take(); w.write(append(urgent, notes...)) != nil {
			_ = w.stream.Reset()
			return
		}
	}
}

func (g *Guest) read(w wire, host membership.Key) error {
	for p := (parcel{}); p.size < maxEdits; {
		_ = w.stream.SetReadDeadline(time.Now().Add(guestSilence))
		f, err := w.next(maxFrame)
		if err != nil {
			return brief{err}
		}
		switch f.kind {
		case kindEdit:
			p.add(f)
		case kindAnswer:
			err, p = g.take(p, host), parcel{}
		case kindNote:
			g.cfg.Events.Note(host, f.body)
		}
		// The other member may have brought news of this one.
		if err = cmp.Or(err, g.check(host)); err != nil {
			return err
		}
	}
	return errors.New("too many edits")
}
