package ledger

import (
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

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
	const batch = 100
	raws := slices.Collect(store.Lines(data))
	all := make([]parsed, len(raws))
	parse := func(from int) error {
		for i := from; i < min(from+batch, len(raws)); i++ {
			all[i].line, all[i].err = line.Parse(raws[i])
		}
		return nil
	}
	var others errgroup.Group
	others.SetLimit(runtime.GOMAXPROCS(0))
	for from := batch; from < len(raws); from += batch {
		others.Go(func() error { return parse(from) })
	}
	_, _ = parse(0), others.Wait() // Each line has its own error.
	return all
}
