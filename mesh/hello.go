package mesh

import (
	"errors"
	"fmt"
	"slices"
	"time"

	ma "github.com/multiformats/go-multiaddr"

	"meshd/membership"
)

// Each end of a connection opens one link stream, the dialler first. It sends
// a hello and gets a verdict. If that is no welcome it may try again, with
// edits that show why it should be. After a welcome the stream carries its notes.
type hello struct {
	// Stamp grows with each connection that the sender greets.
	Stamp int64 `json:"stamp,string"`
	Relay bool  `json:"relay,omitempty"`
}

type verdict struct {
	Welcome bool `json:"welcome,omitempty"`
	// SeenAt is the address that a welcome hello came from.
	SeenAt string `json:"seen_at,omitempty"`
}

var errNotWelcome = errors.New("this node is not a member by the peer's roster")

// greet returns this end's link stream once the peer has welcomed it.
func (l *link) greet() (wire, error) {
	m := l.m
	if !l.dialled() && !await(l.ctx, l.welcomed) {
		return wire{}, l.ctx.Err()
	}
	s, err := openStream(l.ctx, l.conn, protoLink)
	if err != nil {
		return wire{}, err
	}
	w := newWire(s)
	l.stamp = m.nextStamp()
	for attempt := range maxGreetings {
		frames := append(m.credentials(l.key, attempt), jsonFrame(kindHello, hello{l.stamp, m.cfg.Relay}))
		if err := w.send(frames...); err != nil {
			return wire{}, err
		}
		v, p, err := readParcel[verdict](w.frameReader, kindVerdict, maxFormerPresentation)
		if err != nil {
			return wire{}, err
		}
		if v.Welcome {
			l.seenAt, _ = ma.NewMultiaddr(v.SeenAt) // only a hint
			return w, nil
		}
		if _, err := m.takeEdits(l.ctx, p.edits, false); err != nil {
			return wire{}, err
		}
	}
	m.refusedBy(l.key)
	return wire{}, errNotWelcome
}

func (m *Mesh) nextStamp() int64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.stamp = max(m.stamp+1, time.Now().UnixNano())
	return m.stamp
}

// credentials returns what goes with a hello: this node's addresses, then the
// proof of its standing, and last as much of the roster as a stranger may show.
// A peer that is not a member gets none of them.
func (m *Mesh) credentials(peer membership.Key, attempt int) []frame {
	roster := m.cfg.Members.Roster()
	if !isMember(roster, peer) {
		return nil
	}
	var frames []frame
	if own := m.book.get(m.self); own.raw != nil {
		frames = append(frames, frame{kindRecord, own.raw})
	}
	switch attempt {
	case 0:
		return frames
	case 1:
		return append(frames, editFrames(roster.Proof(m.self))...)
	}
	room := maxPresentation - 2*maxRecord
	for _, f := range editFrames(slices.Concat(roster.Proof(peer), roster.Edits())) {
		if room -= len(f.body) + frameCost; room < 0 {
			break
		}
		frames = append(frames, f)
	}
	return frames
}

func (m *Mesh) serveLink(l *link, w wire) error {
	if l.greeted.Swap(true) {
		return errors.New("a second link stream")
	}
	for attempt := range maxGreetings {
		welcome, err := m.judge(l, w, attempt)
		if err != nil {
			l.cancel()
			return err
		}
		if welcome {
			defer l.cancel()
			return l.receiveNotes(w)
		}
	}
	w.finish()
	l.cancel()
	return nil
}

// judge reads one hello and answers it.
func (m *Mesh) judge(l *link, w wire, attempt int) (welcome bool, err error) {
	limit, budget := m.allowance(l.key)
	h, p, err := readParcel[hello](w.frameReader, kindHello, limit)
	if err != nil {
		return false, err
	}
	if len(p.edits) > 0 {
		err := m.gate.work(l.ctx, budget, p.size, func() error {
			_, err := m.takeEdits(l.ctx, p.edits, false)
			return err
		})
		if err != nil {
			return false, fmt.Errorf("presented edits: %w", err)
		}
	}
	roster := m.cfg.Members.Roster()
	if !isMember(roster, l.key) {
		var proof []frame
		if attempt == 0 && roster.Revoked(l.key) {
			proof = editFrames(roster.Proof(l.key))
		}
		return false, w.send(append(proof, jsonFrame(kindVerdict, verdict{}))...)
	}
	if _, err := m.takeRecords(p.records[:min(1, len(p.records))]); err != nil {
		return false, err
	}
	l.theirs = h
	close(l.welcomed)
	return true, w.send(jsonFrame(kindVerdict, verdict{true, l.conn.RemoteMultiaddr().String()}))
}
