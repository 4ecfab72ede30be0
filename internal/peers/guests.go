package peers

import (
	"maps"
	"slices"
	"time"

	"meshd/internal/line"
	"meshd/internal/status"
	"meshd/internal/team"
	"meshd/membership"
)

const (
	// GuestMemory is how long a guest that is cut off is waited for.
	GuestMemory = 2 * time.Minute
	// departedMemory is how long the receipts of one that said goodbye are kept, for the history to take them down.
	departedMemory = 15 * time.Second
	// maxGuests counts those that are waited for too.
	maxGuests = 2000
)

// A Vouch is a member's word that it has a way to a guest, or with no card that it no longer has.
type Vouch struct {
	Guest membership.Key `json:"guest"`
	Card  *Card          `json:"card,omitempty"`
	// Far is set if the way is through another member. That is not passed on again.
	Far bool `json:"far,omitempty"`
	// AheadMS is how far the guest's clock is ahead of the member's.
	AheadMS int64 `json:"ahead_ms,omitempty"`
}

// A guest is what is kept of one beside its entry among the peers, which it loses as soon as it has gone.
type guest struct {
	card   *Card
	pass   membership.Key
	serial int64
	gone   bool
	// name is set once it has gone.
	name string
	// ways has the members that vouch for it, and whether from afar. Its own key is there while it is connected here.
	ways map[membership.Key]bool
	// ended is when it lost its last way, or said goodbye.
	ended time.Time
}

// Vouched takes the word of a member, or of the guest itself, and reports whether that is a new way to the guest.
func (b *Peers) Vouched(by membership.Key, v Vouch, roster *membership.Roster, now time.Time) (newWay bool) {
	var text CardText
	if v.Card != nil {
		var ok bool
		if text, ok = v.Card.Read(roster); !ok || text.Guest != v.Guest {
			return false
		}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	g := b.guests[v.Guest]
	switch {
	case v.Card == nil:
		b.dropWay(v.Guest, by, now)
		return false
	case g == nil && !b.roomForGuest(), g != nil && (g.gone || g.pass != text.Pass):
		return false
	case g == nil:
		g = &guest{pass: text.Pass, ways: map[membership.Key]bool{}}
		b.guests[v.Guest] = g
	}
	_, known := g.ways[by]
	g.ways[by], g.ended = v.Far, time.Time{}
	p := b.peers[v.Guest]
	if g.card == nil || text.Presence.Serial > g.serial || text.Gone {
		g.card, g.serial, g.gone = v.Card, text.Presence.Serial, text.Gone
		p.Presence, p.AheadMS = text.Presence, v.AheadMS+b.peers[by].AheadMS
		if by == v.Guest {
			p.AheadMS = text.Presence.Clock - now.UnixMilli()
		}
	}
	if p.Guest == nil {
		p.Guest = &status.Visit{Name: team.GuestName(roster.Name(text.Pass), text.Guest), Pass: text.Pass, Since: min(now.UnixMilli(), text.Started-p.AheadMS)}
	}
	p.Connected, p.Seen = true, now.UnixMilli()
	if b.peers[v.Guest] = p; g.gone {
		g.ended, g.name = now, p.Guest.Name
		delete(b.peers, v.Guest)
	}
	return !known && !g.gone
}

// roomForGuest makes room by forgetting those that have said goodbye.
func (b *Peers) roomForGuest() bool {
	if len(b.guests) >= maxGuests {
		maps.DeleteFunc(b.guests, func(_ membership.Key, g *guest) bool { return g.gone })
	}
	return len(b.guests) < maxGuests
}

func (b *Peers) dropWay(key, by membership.Key, now time.Time) {
	g := b.guests[key]
	if g == nil || g.gone {
		return
	}
	if delete(g.ways, by); len(g.ways) == 0 && g.ended.IsZero() {
		p := b.peers[key]
		p.Connected, p.Seen, g.ended = false, now.UnixMilli(), now
		b.peers[key] = p
	}
}

// Unvouched drops the ways through a member or guest that is no longer connected.
func (b *Peers) Unvouched(by membership.Key, now time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for key := range b.guests {
		b.dropWay(key, by, now)
	}
}

// ForgetGuests forgets those that ended long enough ago, and those whose pass has. One that is cut off
// may be running, so it is kept for as long as one of the pauses, which are in force, is addressed to it.
func (b *Peers) ForgetGuests(roster *membership.Roster, pauses []*line.Held, now time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for key, g := range b.guests {
		missed := !g.gone && slices.ContainsFunc(pauses, func(h *line.Held) bool { return b.peers[key].Addressed(h, key) })
		over := !g.ended.IsZero() && now.Sub(g.ended) >= GuestMemory && !missed
		if roster == nil || !status.IsPass(roster, g.pass) || over {
			delete(b.guests, key)
			delete(b.peers, key)
		}
	}
}

// Guests returns those that have not gone.
func (b *Peers) Guests() (keys []membership.Key) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for key, g := range b.guests {
		if !g.gone {
			keys = append(keys, key)
		}
	}
	return keys
}

// Departed returns the names of the guests that have just said goodbye.
func (b *Peers) Departed(now time.Time) map[membership.Key]string {
	b.mu.Lock()
	defer b.mu.Unlock()
	names := map[membership.Key]string{}
	for key, g := range b.guests {
		if g.gone && now.Sub(g.ended) < departedMemory {
			names[key] = g.name
		}
	}
	return names
}

// Ways returns the members through which a guest is reached.
func (b *Peers) Ways(key membership.Key) []membership.Key {
	b.mu.Lock()
	defer b.mu.Unlock()
	if g := b.guests[key]; g != nil {
		return slices.Collect(maps.Keys(g.ways))
	}
	return nil
}

// Vouches returns what a member has yet to hear of the guests, given the cards that
// it was told, which it updates. It hears of those that are connected here, and of
// those whose hosts it does not reach.
func (b *Peers) Vouches(to membership.Key, told map[membership.Key]Vouch) (news []Vouch) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for key := range told {
		if b.guests[key] == nil {
			delete(told, key)
		}
	}
	for key, g := range b.guests {
		_, here := g.ways[key]
		var near, reached bool
		for host, far := range g.ways {
			near, reached = near || !far, reached || !far && (host == to || b.peers[host].Reaches(to))
		}
		v := Vouch{Guest: key}
		if _, knows := told[key]; here || near && !reached || g.gone && knows {
			v = Vouch{key, g.card, !here, b.peers[key].AheadMS}
		}
		if old := told[key]; v.Card != old.Card || v.Far != old.Far {
			news, told[key] = append(news, v), v
		}
	}
	return news
}
