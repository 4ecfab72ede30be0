package mesh

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"meshd/internal/catchup"
	"meshd/membership"
)

// RosterChanged must be called after the roster changes by any means but
// [Members.AddEdits]. It spreads the new edits, disconnects those who are no
// longer members, dials new ones and catches up. It does not block.
func (m *Mesh) RosterChanged() { m.rosterWake.raise() }

// An editIndex is a roster's edits in the forms that the network needs.
type editIndex struct {
	roster  *membership.Roster
	entries []Entry
	byID    map[membership.ID]membership.Edit
	byHash  map[[32]byte]bool // of the signed bytes, to spare verifying them again
}

func (m *Mesh) editIndex() *editIndex {
	roster := m.cfg.Members.Roster()
	old := m.edits.Load()
	if old != nil && old.roster == roster {
		return old
	}
	x := &editIndex{roster: roster, byID: map[membership.ID]membership.Edit{}, byHash: map[[32]byte]bool{}}
	for _, e := range roster.Edits() {
		x.entries = append(x.entries, Entry{ID: e.ID()})
		x.byID[e.ID()], x.byHash[sha256.Sum256(e.Bytes())] = e, true
	}
	slices.SortFunc(x.entries, catchup.Compare)
	m.edits.Store(x)
	return x
}

func (x *editIndex) has(id membership.ID) bool {
	_, ok := x.byID[id]
	return ok
}

// takeEdits verifies edits and stores those that count. It reports whether
// the roster now holds them all. Edits that are spreading already are not
// gossiped again from here.
func (m *Mesh) takeEdits(ctx context.Context, raws [][]byte, spreading bool) (all bool, err error) {
	index := m.editIndex()
	var edits []membership.Edit
	for _, raw := range raws {
		if index.byHash[sha256.Sum256(raw)] {
			continue
		}
		e, err := membership.ParseEdit(index.roster.Collective(), raw)
		if err != nil {
			return false, fmt.Errorf("bad edit: %w", err)
		}
		edits = append(edits, e)
	}
	if len(edits) == 0 {
		return true, nil
	}
	// Edits that change nothing must not cost a lock and a write.
	next := index.roster.With(edits...)
	if next == index.roster {
		return false, nil
	}
	all = true
	m.mu.Lock()
	for _, e := range edits {
		_, _, held := next.Grant(e.ID())
		all = all && held
		if held && spreading {
			m.heard[e.ID()] = true
		}
	}
	m.mu.Unlock()
	if err := m.cfg.Members.AddEdits(ctx, edits); err != nil {
		m.log.Warn("cannot store edits", "err", err)
		return false, fmt.Errorf("store edits: %w", err)
	}
	m.RosterChanged()
	return all, nil
}

func (m *Mesh) followRoster(last *editIndex) {
	for await(m.ctx, m.rosterWake) {
		now := m.editIndex()
		if now.roster == last.roster {
			continue
		}
		for _, l := range m.usableLinks() {
			if !isMember(now.roster, l.key) {
				l.dismiss()
			}
		}
		m.wakeGuests()
		m.spread(m.news(last, now))
		m.dialAll(comb, false)
		m.catchUpWithSome()
		last = now
		m.followed.Store(now.roster)
	}
}

// news returns the new edits that nobody else is known to be spreading.
func (m *Mesh) news(last, now *editIndex) []membership.Edit {
	edits := slices.Clone(now.roster.Edits())
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.DeleteFunc(edits, func(e membership.Edit) bool {
		heard := m.heard[e.ID()]
		delete(m.heard, e.ID())
		return heard || last.has(e.ID())
	})
}

func (m *Mesh) spread(edits []membership.Edit) {
	if len(edits) == 0 {
		return
	}
	if err := m.gossip.publish(m.ctx, editFrames(edits)...); err != nil {
		m.log.Debug("spreading edits by catch-up", "err", err)
		for _, l := range m.usableLinks() {
			l.behind.raise()
		}
	}
}
