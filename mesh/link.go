package mesh

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	ma "github.com/multiformats/go-multiaddr"

	"meshd/internal/catchup"
	"meshd/membership"
)

// A link is one connection and all that is said over it. It comes into use
// once each side has welcomed the other, and is never mended: whatever goes
// wrong ends it, and a new one starts with a catch-up.
type link struct {
	m       *Mesh
	conn    network.Conn
	key     membership.Key
	relayed bool

	ctx    context.Context
	cancel context.CancelFunc

	// These are closed in this order, as far as the link gets.
	welcomed  chan struct{} // this node accepted the peer's hello
	gossiping chan struct{} // gossip has forgotten the link before this one
	ready     chan struct{} // Events.Connected has returned
	done      chan struct{} // Events.Disconnected has, and the link before is done too

	theirs  hello        // set before welcomed
	stamp   int64        // of this node's hello
	seenAt  ma.Multiaddr // this node's address as the peer sees it; set before gossiping
	contact *contact     // set before gossiping

	out      outbox
	behind   signal // asks for a catch-up
	answered signal // raised by every sign of life
	// calling is full during a call to Events. It is no mutex, since a test's clock stands still while one is waited for.
	calling chan struct{}

	heard, rtt atomic.Int64              // the time of the last sign of life, and the last round trip, in ns
	pinged     atomic.Pointer[time.Time] // set while a pong is owed
	agreed     atomic.Pointer[catchup.Sum]
	// translated is set if a NAT stands before this node, and silent if the peer has stopped answering.
	translated, silent atomic.Bool

	announced, greeted, probing, reserved, guest atomic.Bool
	strangerStreams, exchanges, rechecks         atomic.Int32
}

func (m *Mesh) newLink(c network.Conn, key membership.Key) *link {
	l := &link{
		m: m, conn: c, key: key, relayed: isRelayed(c.RemoteMultiaddr()),
		welcomed: make(chan struct{}), gossiping: make(chan struct{}),
		ready: make(chan struct{}), done: make(chan struct{}), calling: make(chan struct{}, 1),
		out: outbox{filled: newSignal()}, behind: newSignal(), answered: newSignal(),
	}
	l.ctx, l.cancel = context.WithCancel(m.ctx)
	return l
}

func (l *link) usable() bool { return l.announced.Load() && l.ctx.Err() == nil }

func (l *link) dialled() bool { return l.conn.Stat().Direction == network.DirOutbound }

// run is the life of a link.
func (l *link) run() {
	m := l.m
	deadline := time.AfterFunc(greetTimeout, func() {
		if !l.guest.Load() {
			l.cancel()
		}
	})
	defer deadline.Stop()
	// A failed write can take a while to return; closing does not wait for it.
	m.tasks.Go(func() {
		<-l.ctx.Done()
		l.conn.Close()
	})
	var before *link
	defer func() {
		l.cancel()
		if before != nil {
			<-before.done
		}
		m.release(l)
		close(l.done)
	}()

	w, err := l.greet()
	if err != nil || !await(l.ctx, l.welcomed) {
		m.log.Debug("no link", "peer", l.key.Short(), "err", err)
		return
	}
	before, ok := m.adopt(l)
	if !ok || before != nil && !await(l.ctx, before.done) || !m.gossip.attach(l) {
		return
	}
	deadline.Stop()
	l.serve(w)
}

func (l *link) serve(w wire) {
	m := l.m
	m.log.Info("connected", "member", m.cfg.Members.Roster().Name(l.key), "peer", l.key.Short(), "addr", l.conn.RemoteMultiaddr())
	l.hear()
	l.translated.Store(l.dialled() && !l.relayed && len(l.seenAt) > 0 && !m.host.place.has(l.seenAt))
	l.announced.Store(true)
	l.ping() // sendNotes then notices a revocation that crossed the greeting
	m.cfg.Events.Connected(l.key)
	close(l.ready)

	// Each side starts a catch-up once its own gossip reaches the other, so
	// that no line falls between the two.
	l.behind.raise()
	m.tasks.Go(l.keepUp)
	if l.theirs.Relay && !l.relayed {
		m.tasks.Go(l.keepReservation)
	}
	err := l.sendNotes(w)
	l.cancel()

	if m.ctx.Err() == nil && m.link(l.key) == l {
		m.log.Info("lost", "member", m.cfg.Members.Roster().Name(l.key), "peer", l.key.Short(), "why", l.ending(err))
	}
	m.mu.Lock()
	l.contact.heard = l.lastHeard()
	m.mu.Unlock()
	l.call(func() { m.cfg.Events.Disconnected(l.key) })
}

// call runs one call to Events at a time.
func (l *link) call(event func()) {
	l.calling <- struct{}{}
	defer func() { <-l.calling }()
	event()
}

// ending says why a link has ended.
func (l *link) ending(err error) string {
	switch {
	case l.silent.Load():
		return "it stopped answering"
	case errors.Is(err, context.Canceled):
		return "the connection was closed"
	}
	return gist(err)
}

// adopt makes l the link to its member, unless there is a better one.
func (m *Mesh) adopt(l *link) (before *link, ok bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.gate.forget(l)
	before = m.links[l.key]
	if before != nil {
		if before.ctx.Err() == nil && !l.beats(before) {
			// The peer may have dialled again because the better one is dead.
			before.probe()
			return nil, false
		}
		before.cancel()
	}
	l.contact = m.contact(l.key)
	l.contact.found(l)
	m.links[l.key] = l
	return before, true
}

// beats chooses between two links to one member, and both ends choose alike:
// a direct one, and then the one that the end with the lower key greeted last.
func (l *link) beats(other *link) bool {
	switch {
	case l.relayed != other.relayed:
		return other.relayed
	case l.m.leads(l.key):
		return l.stamp > other.stamp
	default:
		return l.theirs.Stamp > other.theirs.Stamp
	}
}

func (m *Mesh) leads(peer membership.Key) bool { return slices.Compare(m.self[:], peer[:]) < 0 }

func (m *Mesh) release(l *link) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.conns, l.conn)
	m.gate.forget(l)
	if m.links[l.key] == l {
		delete(m.links, l.key)
		l.contact.lost(time.Now(), l.announced.Load(), m.leads(l.key))
		m.dialWake.raise()
	}
}
