package catchup

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
)

// A message is its kind and, unless that is kindDone, a horizon and then:
//
//	kindOpen, kindRoots  count, a digest per tier
//	kindBuckets          tier, todo, spans (one per bucket, from its floor)
//	kindSpans            tier, todo, spans
//
// A later version may add tiers: those that only one side knows are skipped.
type message struct {
	kind    kind
	horizon int64
	roots   []digest
	tier    Tier
	todo    uint8 // a bit for each later tier that differs
	spans   []span
}

type kind uint8

const (
	kindDone kind = iota
	kindOpen
	kindRoots
	kindBuckets
	kindSpans
)

// A span says something about the entries from lo up to hi on node's bucket.
// A message's spans are in order and never overlap, so one message cannot ask
// for an item, or for the work of hashing it, twice.
type span struct {
	node    [32]byte
	lo, hi  Entry
	mode    mode
	sum     digest  // modeDigest
	entries []Entry // modeHave, modeWant
}

type mode uint8

const (
	modeDigest mode = iota
	modeHave
	modeWant

	// newNode is set in the mode byte of the first span of each bucket.
	newNode = 0x80
)

func (m message) encode() []byte {
	b := []byte{byte(m.kind)}
	if m.kind == kindDone {
		return b
	}
	b = binary.AppendVarint(b, m.horizon)
	if m.kind == kindOpen || m.kind == kindRoots {
		b = append(b, byte(len(m.roots)))
		for _, d := range m.roots {
			b = append(b, d[:]...)
		}
		return b
	}
	b = append(b, byte(m.tier), m.todo)
	for i, s := range m.spans {
		b = s.append(b, i == 0 || m.spans[i-1].node != s.node)
	}
	return b
}

func (s span) append(b []byte, first bool) []byte {
	if first {
		b = append(append(b, byte(s.mode)|newNode), s.node[:]...)
	} else {
		b = append(b, byte(s.mode))
	}
	b = appendEntry(appendEntry(b, s.lo), s.hi)
	if s.mode == modeDigest {
		return append(b, s.sum[:]...)
	}
	b = append(b, byte(len(s.entries)))
	for _, e := range s.entries {
		b = appendEntry(b, e)
	}
	return b
}

// appendEntry leaves out an id's trailing zeros, which is most of a bound's.
func appendEntry(b []byte, e Entry) []byte {
	id := bytes.TrimRight(e.ID[:], "\x00")
	return append(append(binary.AppendVarint(b, e.MS), byte(len(id))), id...)
}

// A decoder returns zeros after its first error.
type decoder struct {
	rest []byte
	err  error
}

func (d *decoder) fail(why string) {
	if d.err == nil {
		d.err = errors.New(why)
	}
	d.rest = nil
}

func (d *decoder) fill(dst []byte) {
	if len(d.rest) < len(dst) {
		d.fail("cut short")
	}
	d.rest = d.rest[copy(dst, d.rest):]
}

// upTo reads a byte that may be at most limit.
func (d *decoder) upTo(limit uint8, what string) uint8 {
	var b [1]byte
	d.fill(b[:])
	if b[0] > limit {
		d.fail(fmt.Sprintf("%s is %d, over %d", what, b[0], limit))
		return 0
	}
	return b[0]
}

func (d *decoder) varint() int64 {
	v, n := binary.Varint(d.rest)
	if n <= 0 {
		d.fail("bad number")
		return 0
	}
	d.rest = d.rest[n:]
	return v
}

func (d *decoder) entry() Entry {
	e := Entry{MS: d.varint()}
	d.fill(e.ID[:d.upTo(32, "id length")])
	return e
}

func decode(b []byte) (message, error) {
	if len(b) > MaxMessage {
		return message{}, fmt.Errorf("%d bytes, over %d", len(b), MaxMessage)
	}
	d := &decoder{rest: b}
	m := message{kind: kind(d.upTo(uint8(kindSpans), "kind"))}
	switch m.kind {
	case kindOpen, kindRoots:
		m.horizon = d.varint()
		m.roots = make([]digest, d.upTo(8, "tier count"))
		for i := range m.roots {
			d.fill(m.roots[i][:])
		}
	case kindBuckets, kindSpans:
		m.horizon = d.varint()
		m.tier = Tier(d.upTo(uint8(tiers-1), "tier"))
		m.todo = d.upTo(1<<tiers-1, "tier set")
		if m.todo&(2<<m.tier-1) != 0 {
			d.fail("tiers out of order")
		}
		m.spans = d.spans(m.kind)
	}
	if len(d.rest) > 0 {
		d.fail("trailing bytes")
	}
	return m, d.err
}

func (d *decoder) spans(k kind) []span {
	var spans []span
	for len(d.rest) > 0 {
		if len(spans) == maxSpans || k == kindBuckets && len(spans) == maxBuckets {
			d.fail("too many spans")
			break
		}
		var prev *span
		if len(spans) > 0 {
			prev = &spans[len(spans)-1]
		}
		s := d.span(prev)
		if k == kindBuckets && (s.mode != modeDigest || prev != nil && prev.node == s.node) {
			d.fail("not one digest per bucket")
		}
		spans = append(spans, s)
	}
	return spans
}

func (d *decoder) span(prev *span) span {
	head := d.upTo(newNode|uint8(modeWant), "mode")
	s := span{mode: mode(head &^ newNode)}
	first := head&newNode != 0
	if first {
		d.fill(s.node[:])
	} else if prev != nil {
		s.node = prev.node
	}
	s.lo, s.hi = d.entry(), d.entry()
	switch {
	case Compare(s.lo, s.hi) > 0,
		first && prev != nil && compareNodes(prev.node, s.node) >= 0,
		!first && (prev == nil || Compare(prev.hi, s.lo) > 0):
		d.fail("spans out of order")
	}
	switch s.mode {
	case modeDigest:
		d.fill(s.sum[:])
	case modeHave, modeWant:
		for i := range int(d.upTo(maxListed, "entry count")) {
			s.entries = append(s.entries, d.entry())
			if i > 0 && Compare(s.entries[i-1], s.entries[i]) >= 0 {
				d.fail("entries out of order")
			}
		}
	default:
		d.fail("unknown mode")
	}
	return s
}
