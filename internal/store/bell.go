package store

import (
	"context"
	"os"
	"syscall"
	"time"
)

// deafStep is the longest that a bell waits which cannot hear, as on macOS.
const deafStep = 250 * time.Millisecond

// A Bell lets a process sleep until the steers change. It is a named pipe, which
// [Dir.Ring] takes away and then fills. A watch would spend one of the user's 128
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
	_ = syscall.Mkfifo(b.path, fileMode) // Another may have made it.
	if b.pipe, _ = os.OpenFile(b.path, os.O_RDWR, 0); !b.hangs() || b.pipe.SetReadDeadline(time.Time{}) != nil {
		b.Close()
	}
}

// hangs reports whether the pipe is the one that the next ring will fill.
func (b *Bell) hangs() bool {
	info, err := b.pipe.Stat()
	return err == nil && info.Sys().(*syscall.Stat_t).Nlink > 0
}

// Wait returns after a ring, when the time is up or ctx ends, or sooner.
func (b *Bell) Wait(ctx context.Context, longest time.Duration) {
	pipe := b.pipe
	if pipe == nil {
		select {
		case <-ctx.Done():
		case <-time.After(min(longest, deafStep)):
		}
		b.open()
		return
	}
	_ = pipe.SetReadDeadline(time.Now().Add(longest))
	defer context.AfterFunc(ctx, func() { _ = pipe.SetReadDeadline(time.Now()) })()
	if _, err := pipe.Read(make([]byte, 1)); err == nil || !b.hangs() {
		b.open()
	}
}

// Close stops listening.
func (b *Bell) Close() {
	_ = b.pipe.Close() // A nil file takes this too.
	b.pipe = nil
}

// Ring wakes every process that listens.
func (d Dir) Ring() {
	const listeners = 8 << 10 // Each takes one byte.
	if fd, err := syscall.Open(d.Path(BellPipe), syscall.O_RDWR|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0); err == nil {
		_ = os.Remove(d.Path(BellPipe))
		_, _ = syscall.Write(fd, make([]byte, listeners))
		_ = syscall.Close(fd)
	}
}
