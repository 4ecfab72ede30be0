package ledger

import (
	"bytes"
	"runtime"
	"sync"
	"sync/atomic"

	"meshd/internal/line"
)

// parsed is what [line.Parse] made of the bytes at an offset.
type parsed struct {
	raw    []byte
	offset int64
	line   *line.Line
	err    error
}

// parseAll parses the part of the log that starts at an offset. It uses every core, as that is most of what opening a store takes.
func parseAll(data []byte, offset int64) []parsed {
	const worthACore = 100
	all := make([]parsed, 0, bytes.Count(data, []byte{'\n'})+1)
	for padded := range bytes.Lines(data) {
		if raw := bytes.TrimSpace(padded); len(raw) > 0 {
			all = append(all, parsed{raw: raw, offset: offset + int64(bytes.IndexByte(padded, raw[0]))})
		}
		offset += int64(len(padded))
	}
	var taken atomic.Int64
	parse := func() {
		for i := taken.Add(1) - 1; i < int64(len(all)); i = taken.Add(1) - 1 {
			all[i].line, all[i].err = line.Parse(all[i].raw)
		}
	}
	var others sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0)-1, len(all)/worthACore) {
		others.Go(parse)
	}
	parse()
	others.Wait()
	return all
}
