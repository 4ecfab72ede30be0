package ledger

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"meshd/internal/line"
	"meshd/internal/store"
)

// parsed is what [line.Parse] made of a line.
type parsed struct {
	line *line.Line
	err  error
}

// parseAll parses a part of the log on every core, as that is most of what opening a store takes.
func parseAll(data []byte) []parsed {
	const worthACore = 100
	raws := slices.Collect(store.Lines(data))
	all := make([]parsed, len(raws))
	var taken atomic.Int64
	parse := func() {
		for i := taken.Add(1) - 1; i < int64(len(raws)); i = taken.Add(1) - 1 {
			all[i].line, all[i].err = line.Parse(raws[i])
		}
	}
	var others sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0)-1, len(raws)/worthACore) {
		others.Go(parse)
	}
	parse()
	others.Wait()
	return all
}
