package session

import (
	"bufio"
	"bytes"
	"errors"
	"hash/fnv"
	"io"
	"os"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"meshd/internal/harness"
	"meshd/internal/store"
)

const (
	// maxLine is the longest line that is looked at. No response of a model is that long, so a longer one is a tool's result.
	maxLine = 4 << 20
	// maxRecent is how many responses are remembered by name.
	maxRecent = 16
	// sealSize is how many bytes before the offset show that a file is still the one that was read.
	sealSize = 1024
)

// A tally is the count of one transcript up to an offset. Its size does not grow with the transcript.
type tally struct {
	Path string `json:"path"`
	// Stamp is the file's when it was last read to its end.
	Stamp  store.Stamp `json:"stamp,omitzero"`
	Offset int64       `json:"offset,omitempty"`
	Seal   uint64      `json:"seal,omitempty"`
	Tokens int64       `json:"tokens,omitempty"`
	// Recent has the latest responses, oldest first, and Total is the last running total.
	Recent []response `json:"recent,omitempty"`
	Total  int64      `json:"total,omitempty"`
	// Foreign is set once a line had its usage in an unknown form, and Behind while there is more to read.
	Foreign bool `json:"foreign,omitempty"`
	Behind  bool `json:"behind,omitempty"`
}

type response struct {
	ID     uint64 `json:"id"`
	At     int64  `json:"at"`
	Tokens int64  `json:"n"`
}

// catchUp reads what the file has gained, takes that off the budget, and reports whether the tally has changed.
// Responses from before the instant forked are another session's.
func (t *tally) catchUp(metering harness.Metering, forked int64, budget *int64) bool {
	// To open a pipe would be to wait for its writer.
	info, err := os.Stat(t.Path)
	if err != nil || !info.Mode().IsRegular() || store.StampFrom(info) == t.Stamp {
		return false
	}
	f, err := store.Open(t.Path)
	if err != nil {
		changed := !t.Behind
		t.Behind = true
		return changed
	}
	defer f.Close()
	if metering.Whole {
		return t.readWhole(f, store.StampFrom(info), metering)
	}
	if t.Offset > 0 && seal(f, t.Offset) != t.Seal {
		t.Offset = 0 // It was cut or written anew. What it still has of the old responses is not counted again.
	}
	t.Recent = slices.Clone(t.Recent)
	gained := info.Size() - t.Offset
	lines := bufio.NewReaderSize(io.NewSectionReader(f, t.Offset, gained), int(min(gained+1, maxLine)))
	marker := []byte(metering.Marker)
	for t.Behind = true; *budget > 0; {
		line, err := lines.ReadSlice('\n')
		// A line that is still being written is read again, unless it lacks only its end.
		atEnd := err != nil && !errors.Is(err, bufio.ErrBufferFull)
		if !atEnd || gjson.ValidBytes(line) {
			t.Offset, *budget = t.Offset+int64(len(line)), *budget-int64(len(line))
		}
		if bytes.Contains(line, marker) && gjson.ValidBytes(line) {
			usage, err := metering.Read(gjson.ParseBytes(line))
			t.Foreign = t.Foreign || err != nil
			t.add(usage, forked)
		}
		if err == io.EOF {
			t.Stamp, t.Behind = store.StampFrom(info), false
		}
		if atEnd {
			break
		}
	}
	t.Seal = seal(f, t.Offset)
	return true
}

// readWhole takes the total from a file that has nothing else to add up. One that is half written is left for the next look.
func (t *tally) readWhole(f *os.File, stamp store.Stamp, metering harness.Metering) bool {
	data, _ := io.ReadAll(io.LimitReader(f, maxLine))
	t.Stamp, t.Behind = stamp, false
	if gjson.ValidBytes(data) {
		usage, err := metering.Read(gjson.ParseBytes(data))
		t.Tokens, t.Foreign = usage.Total, err != nil
	}
	return true
}

// seal returns a hash of what a file has just before an offset.
func seal(f *os.File, offset int64) uint64 {
	h := fnv.New64a()
	_, _ = io.Copy(h, io.NewSectionReader(f, max(0, offset-sealSize), min(offset, sealSize))) // Less than all gives another hash.
	return h.Sum64()
}

// add counts a response, unless it has been counted.
func (t *tally) add(u harness.Usage, forked int64) {
	if u.Tokens == 0 && u.Total == 0 || u.At != 0 && u.At < forked {
		return
	}
	h := fnv.New64a()
	_, _ = io.WriteString(h, u.ID)
	id := h.Sum64()
	i := slices.IndexFunc(t.Recent, func(r response) bool { return r.ID == id })
	if i < 0 && t.forgot(u.At) || i >= 0 && u.Total > 0 && u.Total <= t.Total {
		return
	}
	gain := u.Tokens
	switch {
	case u.Total > t.Total && (t.Total > 0 || forked == 0):
		gain = u.Total - t.Total
	case i >= 0: // A response may be recorded while it grows.
		gain = max(0, u.Tokens-t.Recent[i].Tokens)
	}
	t.Tokens, t.Total = min(t.Tokens+gain, harness.MaxTokens), u.Total
	if i >= 0 {
		t.Recent[i].Tokens += gain
	} else {
		t.Recent = append(t.Recent[max(0, len(t.Recent)+1-maxRecent):], response{id, u.At, u.Tokens})
	}
}

// forgot reports whether a response of that time is older than all that are remembered, and so has been counted.
// One that is remembered from the future shows only that the clock was set back.
func (t *tally) forgot(at int64) bool {
	isNoLater := func(r response) bool { return r.At <= at }
	return at != 0 && len(t.Recent) == maxRecent && !slices.ContainsFunc(t.Recent, isNoLater) && t.Recent[0].At <= time.Now().UnixMilli()
}
