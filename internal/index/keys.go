package index

import (
	"encoding/binary"
	"io"
	"os"
	"slices"
	"strings"
	"unicode"

	"meshd/internal/store"
	"meshd/steer"
)

// The keys let a session pass over the tells that cannot be due to it. Each is four
// numbers: where its tell ends in the index, when it came, whom it is for, and a
// checksum. That covers the generation and where the tell starts, so keys that are
// stale, torn or missing prove nothing, and the index is read from there on.
const (
	keySize = 4 * 8
	// chunk is how much is read or written at a time. It has room for any record.
	chunk = 64 << 10
)

// Whom a tell is for. The last two are bits, beside a hash of a session's id or of a lane's first segment.
const (
	forThoseThere = 0
	forNewOnesToo = 1
	forOneSession = 1 << 62
	forOneRun     = 1 << 63
)

const prime = 1099511628211

func audienceOf(m *steer.Message) uint64 {
	switch {
	case m.To.Session != "":
		return hashOfSession(m.To.Session)
	case m.To.Lane != "":
		return hashOfRun(m.To.Lane)
	case m.AlsoNew:
		return forNewOnesToo
	}
	return forThoseThere
}

// hashOfRun is the same for the lanes whose first segments differ only in case.
func hashOfRun(lane string) (sum uint64) {
	run, _, _ := strings.Cut(lane, "/")
	for _, r := range run {
		least := r
		for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
			least = min(least, other)
		}
		sum = (sum ^ uint64(least)) * prime
	}
	return sum>>2 | forOneRun
}

func hashOfSession(id string) uint64 { return hashOf(id)>>2 | forOneSession }

func hashOf(text string) (sum uint64) {
	for _, b := range []byte(text) {
		sum = (sum ^ uint64(b)) * prime
	}
	return sum
}

func keySum(seed uint64, start, end, arrived int64, audience uint64) uint64 {
	return ((((seed^uint64(start))*prime^uint64(end))*prime^uint64(arrived))*prime ^ audience) * prime
}

func appendKey(b []byte, generation string, start, end int64, m *steer.Message) []byte {
	audience := audienceOf(m)
	for _, n := range []uint64{uint64(end), uint64(m.Arrived), audience, keySum(hashOf(generation), start, end, m.Arrived, audience)} {
		b = binary.LittleEndian.AppendUint64(b, n)
	}
	return b
}

// A span is a part of the index of tells.
type span struct{ start, end int64 }

// spansFor returns the parts of an index of the given size that a session has to read. The last reaches to its end.
func spansFor(dir store.Dir, s *steer.Session, from Cursor, size int64) (spans []span) {
	add := func(start, end int64) {
		if n := len(spans); n > 0 && spans[n-1].end == start {
			spans[n-1].end = end
		} else {
			spans = append(spans, span{start, end})
		}
	}
	there, run := s.Started, hashOfRun(s.Lane)
	own := []uint64{hashOfSession(s.ID)}
	for _, id := range s.Follows {
		there, own = s.Began(), append(own, hashOfSession(id))
	}
	start, seed := int64(generationSize), hashOf(from.Generation)
	f, err := os.Open(dir.Path(store.TellKeys))
	if err == nil {
		defer f.Close()
	}
	for buffer := make([]byte, chunk/2); err == nil; {
		var n int
		n, err = io.ReadFull(f, buffer)
		for key := range slices.Chunk(buffer[:n-n%keySize], keySize) {
			end, arrived, audience := int64(binary.LittleEndian.Uint64(key)), int64(binary.LittleEndian.Uint64(key[8:])), binary.LittleEndian.Uint64(key[16:])
			if end <= start || end > size || binary.LittleEndian.Uint64(key[24:]) != keySum(seed, start, end, arrived, audience) {
				err = io.EOF
				break
			}
			mayBeDue := audience == forThoseThere && arrived >= there || audience == forNewOnesToo || audience == run ||
				audience&forOneSession != 0 && (s.Lane != "" || slices.Contains(own, audience)) // In a lane it may inherit another's.
			if mayBeDue && start >= from.Offset {
				add(start, end)
			}
			start = end
		}
	}
	add(max(start, from.Offset), size)
	return spans
}
