package mesh

import (
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	manet "github.com/multiformats/go-multiaddr/net"
	"golang.org/x/time/rate"

	"meshd/membership"
)

// A visa opens a guest's stream. The answer is the roster's edits, the members'
// addresses and a joinAnswer. After a grant the stream carries notes both ways,
// the guest's pings, and each new edit.
type visa struct {
	Pass      membership.Key `json:"pass"`
	Signature []byte         `json:"signature"`
}

func (m *Mesh) guest(key membership.Key) *link {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.guests[key]
}

// wakeGuests has each guest's stream look at the roster again.
func (m *Mesh) wakeGuests() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, l := range m.guests {
		l.out.filled.raise()
	}
}

func (m *Mesh) serveGuest(l *link, w wire) error {
	_ = w.stream.SetReadDeadline(time.Now().Add(stallTimeout))
	v, _, err := readParcel[visa](w.frameReader, kindVisa, maxJoin)
	if err != nil {
		return err
	}
	defer l.cancel()
	index := m.editIndex()
	err = m.gate.work(l.ctx, m.gate.guests, 0, func() error { return m.receive(l, index.roster, v) })
	if err != nil {
		defer w.finish()
		return w.send(jsonFrame(kindAnswer, joinAnswer{Reason: err.Error()}))
	}
	defer func() {
		m.cfg.Guests.Disconnected(l.key)
		m.mu.Lock()
		defer m.mu.Unlock()
		delete(m.guests, l.key)
	}()
	m.cfg.Guests.Connected(l.key)
	defer resetWhenDone(l.ctx, w.stream)()
	welcome := slices.Concat(editFrames(index.roster.Edits()), m.book.frames(index.roster), []frame{jsonFrame(kindAnswer, joinAnswer{Granted: true})})
	if err := w.send(welcome...); err != nil {
		return err
	}
	m.tasks.Go(func() {
		defer l.cancel()
		m.log.Debug("a guest has gone", "guest", l.key.Short(), "err", l.writeToGuest(w, index, v))
	})
	return l.readGuest(w)
}

// The reasons for which a member turns a guest away.
var (
	errNoPass = errors.New("the pass was revoked, or is not known there yet")
	errNoRoom = errors.New("it has no room for a guest")
)

// receive makes l a guest's, if it may be.
func (m *Mesh) receive(l *link, roster *membership.Roster, v visa) error {
	if !roster.Hosts(l.key, v.Pass, v.Signature) {
		return errNoPass
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if old := m.guests[l.key]; old != nil {
		old.cancel() // The guest has given it up, and tries again in a moment.
		return errNoRoom
	}
	if m.cfg.Guests == nil || len(m.guests) >= maxGuests || !isMember(roster, m.self) {
		return errNoRoom
	}
	l.guest.Store(true)
	m.gate.forget(l)
	m.guests[l.key] = l
	return nil
}

// writeToGuest sends new edits ahead of the notes, in which a line may depend on them.
func (l *link) writeToGuest(w wire, told *editIndex, v visa) error {
	for await(l.ctx, l.out.filled) {
		urgent, notes := l.out.take()
		if now := l.m.editIndex(); now.roster != told.roster {
			news := slices.DeleteFunc(now.roster.Edits(), func(e membership.Edit) bool { return told.has(e.ID()) })
			if err := w.send(append(editFrames(news), jsonFrame(kindAnswer, joinAnswer{Granted: true}))...); err != nil {
				return err
			}
			if told = now; !now.roster.Hosts(l.key, v.Pass, v.Signature) || !isMember(now.roster, l.m.self) {
				_ = w.stream.CloseWrite()
				sleep(l.ctx, time.Second) // The guest hangs up once it has read that.
				return errNoPass
			}
		}
		if err := errors.Join(w.write(urgent), w.write(notes)); err != nil {
			return err
		}
	}
	return l.ctx.Err()
}

func (l *link) readGuest(w wire) error {
	budget := rate.NewLimiter(guestRate, guestBurst)
	for {
		_ = w.stream.SetReadDeadline(time.Now().Add(guestSilence + guestBeat))
		f, err := w.next(maxGuestNote)
		if err == nil {
			err = pay(l.ctx, budget, len(f.body)+waitingCost)
		}
		switch {
		case err != nil:
			return err
		case f.kind == kindPing:
			l.out.add(frame{kind: kindPong})
		case f.kind == kindNote:
			l.m.cfg.Guests.Note(l.key, f.body)
		}
	}
}

// ForPass returns the part of an address book that is to go into a pass, and
// whether it has a public address. If there are more members than a pass can hold,
// those that are least likely to be reached are left out.
func ForPass(addressBook []byte, roster *membership.Roster) (part []byte, public bool, leftOut []membership.Key) {
	b := newBook()
	_ = b.load(addressBook) // What is whole will do.
	for _, r := range b.hosts(roster) {
		longer := frame{kindRecord, r.raw}.appendTo(part)
		if len(longer) > passRoom {
			leftOut = append(leftOut, r.key)
			continue
		}
		part = longer
		public = public || slices.ContainsFunc(r.addrs, manet.IsPublicAddr)
	}
	return part, public, leftOut
}

// hosts returns whom a guest may dial: relays, then members with a public address, then the rest, each in any order.
func (b *book) hosts(roster *membership.Roster) []record {
	records := slices.DeleteFunc(b.all(), func(r record) bool {
		// Until it has reached one, a guest knows no members but those of its pass.
		return r.left || len(r.addrs) == 0 || !isMember(roster, r.key) && len(roster.Members()) > 0
	})
	rand.Shuffle(len(records), func(i, j int) { records[i], records[j] = records[j], records[i] })
	order := func(r record) int {
		return slices.Index([]bool{r.relay, slices.ContainsFunc(r.addrs, manet.IsPublicAddr), true}, true)
	}
	slices.SortStableFunc(records, func(a, b record) int { return order(a) - order(b) })
	return records
}
