package store

import (
	"context"
	"os"
	"time"

	"meshd/internal/sys"
)

// pollStep is the longest that a bell waits if it has no pipe, as on macOS.
const pollStep = 250 * time.Millisecond

// A Bell lets a process sleep until the steers change. It is a named pipe, which
// [Dir.Ring] removes and then fills. A watch would spend one of the user's 128
// inotify instances on each process. A ring can be lost with its writer, so it is only a hint.
type Bell struct {
	path string
	pipe *os.File
}

// Listen returns a bell that hears the rings from now on.
func (d Dir) Listen() *Bell {
	b := &Bell{path: d.Path(BellPipe)}
	b.open()
	return b
}

func (b *Bell) open() {
	b.Close()
	b.pipe = sys.OpenWakePipe(b.path, fileMode)
}

// Wait returns after a ring, when the time is up or ctx ends, or sooner.
func (b *Bell) Wait(ctx context.Context, longest time.Duration) {
	pipe := b.pipe
	if pipe == nil {
		select {
		case <-ctx.Done():
		case <-time.After(min(longest, pollStep)):
		}
		b.open()
		return
	}
	_ = pipe.SetReadDeadline(time.Now().Add(longest))
	defer context.AfterFunc(ctx, func() { _ = pipe.SetReadDeadline(time.Now()) })()
	if _, err := pipe.Read(make([]byte, 1)); err == nil || !sys.IsCurrentPipe(pipe) {
		b.open()
	}
}

// Close stops listening.
func (b *Bell) Close() {
	_ = b.pipe.Close() // A nil file takes this too.
	b.pipe = nil
}

// Ring wakes every process that listens.
func (d Dir) Ring() { sys.Wake(d.Path(BellPipe)) }
