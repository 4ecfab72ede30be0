package harness

import (
	"iter"
	"os"
)

type process struct {
	parent int
	args   []string
}

// ancestors yields the command line of each process above this one, nearest
// first, and ends at the first that cannot be read.
func ancestors(inspect func(pid int) (process, error)) iter.Seq2[[]string, error] {
	return func(yield func([]string, error) bool) {
		for pid := os.Getppid(); pid > 0; {
			p, err := inspect(pid)
			if !yield(p.args, err) || err != nil {
				return
			}
			pid = p.parent
		}
	}
}
