// Package catchup finds what two nodes must send each other to hold the same
// edits, addresses and lines. It does no I/O and reads no clock.
//
// One side sends [View.Open]. From then on the sides take turns: each passes
// the message it received to [View.Answer], sends the items that the [Turn]
// names, and then its reply. Messages carry all the state of an exchange, so a
// lost or repeated one does no harm beyond ending or repeating it.
//
// Nodes that agree exchange one digest per tier. Otherwise they settle one
// tier after another: a digest per bucket, then digests of ever smaller ranges,
// then the ids in the ranges that still differ. Nothing below either side's
// horizon, or below the oldest entry of either side's full bucket, is offered.
package catchup

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"math"
	"slices"
	"sync"

	"meshd/membership"
)

// An Entry names one item. Entries are ordered by MS, then ID.
type Entry = struct {
	ID [32]byte
	MS int64
}

// A Tier is a kind of item. Lower tiers are settled first.
type Tier uint8

// The tiers. The horizon applies to Steers and Others only.
const (
	Edits Tier = iota
	Addresses
	Steers
	Others
	tiers
)

// A Bucket holds one member's lines of one quota class.
type Bucket struct {
	Node membership.Key
	// Class is 0 for steers, which are caught up first, and 1 for the rest.
	Class int
	// Quota is how many entries it keeps, the oldest going first. Zero means all.
	Quota int
	// Entries is sorted by [Compare] and is never changed afterwards. A bucket
	// that keeps its slice from one view to the next is not hashed again.
	Entries []Entry
}

// tiered is a bucket in its tier. The edits and the addresses are one bucket each.
type tiered struct {
	Tier Tier
	Bucket
}

// Compare orders entries, oldest first.
func Compare(a, b Entry) int {
	if c := cmp.Compare(a.MS, b.MS); c != 0 {
		return c
	}
	return bytes.Compare(a.ID[:], b.ID[:])
}

// A View is what one node holds for the length of an exchange.
type View struct {
	buckets [tiers][]tiered // sorted by node
	horizon int64
	cache   *Cache
}

// NewView returns the view of a node that holds these edits, addresses and
// lines, and wants no line older than horizon. The cache may be nil.
func NewView(edits, addresses []Entry, lines []Bucket, horizon int64, cache *Cache) *View {
	v := &View{horizon: horizon, cache: cache}
	add := func(tier Tier, b Bucket) { v.buckets[tier] = append(v.buckets[tier], tiered{tier, b}) }
	add(Edits, Bucket{Entries: edits})
	add(Addresses, Bucket{Entries: addresses})
	for _, b := range lines {
		if b.Class == 0 {
			add(Steers, b)
		} else {
			add(Others, b)
		}
	}
	for _, tier := range v.buckets {
		slices.SortFunc(tier, func(a, b tiered) int { return compareNodes(a.Node, b.Node) })
	}
	cache.keepOnly(v)
	return v
}

func compareNodes(a, b [32]byte) int { return bytes.Compare(a[:], b[:]) }

// bucket returns node's bucket, which is empty if the view has none.
func (v *View) bucket(tier Tier, node [32]byte) tiered {
	i, ok := slices.BinarySearchFunc(v.buckets[tier], node, func(s tiered, n [32]byte) int {
		return compareNodes(s.Node, n)
	})
	if !ok {
		return tiered{tier, Bucket{Node: node}}
	}
	return v.buckets[tier][i]
}

// root is the digest of a whole tier.
func (v *View) root(tier Tier, horizon int64) digest {
	h := sha256.New()
	for _, s := range v.buckets[tier] {
		if live := s.live(horizon); len(live) > 0 {
			d := v.cache.digest(s, live)
			h.Write(s.Node[:])
			h.Write(d[:])
		}
	}
	return digest(h.Sum(nil))
}

// start and end bound every range of entries.
func start() Entry { return Entry{MS: math.MinInt64} }
func end() Entry   { return Entry{MS: math.MaxInt64} }

func later(a, b Entry) Entry {
	if Compare(a, b) > 0 {
		return a
	}
	return b
}

// between returns the entries from lo up to, but without, hi.
func (s tiered) between(lo, hi Entry) []Entry {
	i, _ := slices.BinarySearchFunc(s.Entries, lo, Compare)
	n, _ := slices.BinarySearchFunc(s.Entries[i:], hi, Compare)
	return s.Entries[i : i+n]
}

func (t Tier) edge(horizon int64) Entry {
	if t < Steers {
		return start()
	}
	return Entry{MS: horizon}
}

func (s tiered) live(horizon int64) []Entry { return s.between(s.Tier.edge(horizon), end()) }

// floor is the oldest entry that the bucket would keep if it were offered.
func (s tiered) floor(horizon int64) Entry {
	if s.Quota > 0 && len(s.Entries) >= s.Quota {
		return later(s.Tier.edge(horizon), s.Entries[len(s.Entries)-s.Quota])
	}
	return s.Tier.edge(horizon)
}

// A digest is a truncated SHA-256. A sum or XOR of ids would be cheaper, but
// would let a member craft items that hide someone else's.
type digest [16]byte

func digestOf(entries []Entry) digest {
	h := sha256.New()
	for i := range entries {
		h.Write(entries[i].ID[:])
	}
	return digest(h.Sum(nil))
}

// A Cache spares an idle round the hashing of buckets that have not changed.
// It knows a bucket by the identity of its Entries. The zero value is ready,
// and safe for concurrent use.
type Cache struct {
	mu   sync.Mutex
	sums map[bucketName]cached
}

type bucketName struct {
	tier Tier
	node [32]byte
}

type cached struct {
	first *Entry
	count int
	sum   digest
}

func (c *Cache) digest(s tiered, live []Entry) digest {
	if c == nil || len(live) == 0 {
		return digestOf(live)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	name := bucketName{s.Tier, s.Node}
	e := c.sums[name]
	if e.first != &live[0] || e.count != len(live) {
		e = cached{&live[0], len(live), digestOf(live)}
		if c.sums == nil {
			c.sums = make(map[bucketName]cached)
		}
		c.sums[name] = e
	}
	return e.sum
}

// keepOnly lets go of buckets that v no longer has, so that their entries can be freed.
func (c *Cache) keepOnly(v *View) {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for name := range c.sums {
		if len(v.bucket(name.tier, name.node).Entries) == 0 {
			delete(c.sums, name)
		}
	}
}
