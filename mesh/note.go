package mesh

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"meshd/membership"
)

// Tell sends body, of at most 1 MiB, to a connected member's [Events.Note].
// It queues a copy and returns at once. Notes arrive in order. Those under way
// when a connection ends are lost, and both ends get [Events.Disconnected].
func (m *Mesh) Tell(ctx context.Context, peer membership.Key, body []byte) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if len(body) > maxNote {
		return fmt.Errorf("a note of %d bytes, want at most %d", len(body), maxNote)
	}
	l := m.link(peer)
	if guest := m.guest(peer); guest != nil {
		l = guest
	} else if l == nil || !l.usable() || !m.isMember(peer) {
		return fmt.Errorf("%s is not a connected member", peer.Short())
	}
	if !l.out.add(frame{kindNote, body}) {
		l.probe()
		return fmt.Errorf("%s is not reading: over %d bytes of notes are waiting", peer.Short(), maxNotesWaiting)
	}
	return nil
}

// An outbox holds what waits to be written to a link stream.
type outbox struct {
	filled signal

	mu         sync.Mutex
	frames     []byte
	ping, pong bool
}

func (o *outbox) add(f frame) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case f.kind == kindPing:
		o.ping = true
	case f.kind == kindPong:
		o.pong = true
	case len(o.frames)+len(f.body) > maxNotesWaiting:
		return false
	default:
		o.frames = f.appendTo(o.frames)
	}
	o.filled.raise()
	return true
}

// take empties the outbox. Pings and pongs go ahead of the notes.
func (o *outbox) take() (urgent, notes []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.ping {
		urgent = frame{kind: kindPing}.appendTo(urgent)
	}
	if o.pong {
		urgent = frame{kind: kindPong}.appendTo(urgent)
	}
	notes, o.frames, o.ping, o.pong = o.frames, nil, false, false
	return urgent, notes
}

func (l *link) sendNotes(w wire) error {
	for await(l.ctx, l.out.filled) {
		if roster := l.m.cfg.Members.Roster(); !isMember(roster, l.key) {
			return l.sayGoodbye(w, roster)
		}
		urgent, notes := l.out.take()
		if err := errors.Join(w.write(urgent), w.write(notes)); err != nil {
			return err
		}
	}
	return l.ctx.Err()
}

// dismiss ends the link to a peer that is no longer a member. Nothing passes
// from the moment the roster says so; the connection lasts only to say goodbye.
func (l *link) dismiss() {
	l.announced.Store(false)
	l.out.filled.raise()
	time.AfterFunc(time.Second, l.cancel)
}

func (l *link) sayGoodbye(w wire, roster *membership.Roster) error {
	if err := w.send(append(editFrames(roster.Proof(l.key)), frame{kind: kindGoodbye})...); err != nil {
		return err
	}
	w.finish()
	return errNotMember
}

var errNotMember = errors.New("the peer is not a member")

func (l *link) receiveNotes(w wire) error {
	if !await(l.ctx, l.ready) {
		return l.ctx.Err()
	}
	var proof parcel
	for proof.size < maxFormerPresentation {
		f, err := w.next(maxFrame)
		if err != nil {
			return err
		}
		l.hear()
		if err := pay(l.ctx, l.contact.noteBudget, len(f.body)+waitingCost); err != nil {
			return err
		}
		switch f.kind {
		case kindNote:
			if len(f.body) > maxNote {
				return fmt.Errorf("a note of %d bytes, over %d", len(f.body), maxNote)
			}
			l.deliver(f.body)
		case kindPing:
			l.out.add(frame{kind: kindPong})
		case kindPong:
			l.pong()
		case kindEdit:
			proof.add(f)
		case kindGoodbye:
			// The peer is about to close the connection, which must not undo this.
			_, err := l.m.takeEdits(l.m.ctx, proof.edits, false)
			return errors.Join(errNotWelcome, err)
		}
	}
	return errors.New("too many edits")
}

func (l *link) deliver(body []byte) {
	l.call(func() {
		if l.ctx.Err() == nil && l.m.isMember(l.key) {
			l.m.cfg.Events.Note(l.key, body)
		}
	})
}
