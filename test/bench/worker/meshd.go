package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"meshd/internal/index"
	"meshd/internal/store"
	"meshd/node"
	"meshd/steer"
	"meshd/test/bench/wire"
)

const (
	// quiet is how long the indexes must be left alone before they are read, so
	// that the reading takes no processor from a node that still has work.
	quiet = 100 * time.Millisecond
)

type meshdNode struct{ node *node.Node }

func (w *worker) openMeshd(ctx context.Context, o wire.Open) error {
	// The log is that of "meshd run", so that its cost is counted.
	logger := slog.New(slog.NewTextHandler(os.Stderr, nil))
	n, err := node.Open(ctx, o.Dir, node.Options{Listen: []string{o.Listen}, Logger: logger})
	if err != nil {
		return err
	}
	if o.Receives {
		watch, err := newIndexWatch(store.Dir(o.Dir), w.inbox)
		if err != nil {
			return fmt.Errorf("watch the indexes: %w", err)
		}
		go func() { w.fail(watch.run()) }()
	}
	go func() { w.fail(n.Run(ctx)) }()
	w.system, w.stop = meshdNode{n}, n.Close
	return nil
}

func (m meshdNode) prepare(lines wire.Lines, tells bool) func(context.Context) error {
	kind := steer.Pause
	if tells {
		kind = steer.Tell
	}
	orders := make([]steer.Order, lines.Count)
	for i := range orders {
		orders[i] = steer.Order{Kind: kind, Text: fmt.Sprintf(wire.Text, lines.First+i)}
		// A sender may have only so many in force, so past that each replaces an earlier one.
		if !tells && (lines.Count > 1 || lines.First >= wire.MostPauses) {
			orders[i].Key = fmt.Sprint((lines.First + i) % wire.MostPauses)
		}
	}
	return func(ctx context.Context) error {
		_, err := m.node.Send(ctx, orders...)
		return err
	}
}

// indexWatch dates each line by the last change to the hook's indexes before
// the hook's own code was seen to read it there. That can be late, never early.
type indexWatch struct {
	dir    store.Dir
	inbox  *inbox
	fd     int
	events *os.File
	cursor index.Cursor
	// newest is the last pause read. Fetching the older ones again would load the cores that are being timed.
	newest int64
}

func newIndexWatch(dir store.Dir, in *inbox) (*indexWatch, error) {
	folder := filepath.Dir(dir.Path(store.SteerIndex))
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, err
	}
	// Unlike fsnotify, inotify itself can leave out the events of the temporary files.
	fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	if err != nil {
		return nil, err
	}
	_, err = unix.InotifyAddWatch(fd, folder, unix.IN_MOVED_TO)
	return &indexWatch{dir: dir, inbox: in, fd: fd, events: os.NewFile(uintptr(fd), "inotify")}, err
}

func (w *indexWatch) run() error {
	buffer := make([]byte, 4096)
	var changed wire.Instant
	var read []int
	for {
		_, err := w.events.Read(buffer)
		if err == nil {
			// The index of tells grows in place, and is a new file after a rename.
			_, _ = unix.InotifyAddWatch(w.fd, w.dir.Path(store.TellIndex), unix.IN_MODIFY)
			changed = wire.Now()
			_ = w.events.SetReadDeadline(time.Now().Add(quiet))
			continue
		} else if !errors.Is(err, os.ErrDeadlineExceeded) {
			return err
		}
		_ = w.events.SetReadDeadline(time.Time{})
		lines, err := w.inForce()
		if err != nil {
			return err
		}
		read = append(read, lines...)
		if waiting, err := unix.IoctlGetInt(w.fd, unix.TIOCINQ); err != nil {
			return err
		} else if waiting > 0 {
			continue // What was read may have come with a change that is not dated yet.
		}
		for _, n := range read {
			w.inbox.note(n, changed)
		}
		read = nil
	}
}

// inForce returns the numbers of the pauses that would each make the hook
// refuse, and of the tells that are new in its index.
func (w *indexWatch) inForce() (numbers []int, err error) {
	steers, err := index.OpenSteers(w.dir, time.Now())
	if err != nil {
		return nil, err
	}
	defer steers.Close()
	var all []*steer.Message
	if steers.Indexed { // or else the index's rename is still to come
		all = steers.All()
	}
	var lines []*steer.Message
	for _, m := range all {
		if m.MS > w.newest && steer.Holding([]*steer.Message{m}, &steer.Session{ID: "running"}, time.Now()) != nil {
			lines, w.newest = append(lines, steers.Fetch(m)), m.MS
		}
	}
	var tells []*index.Tell
	if tells, w.cursor, err = index.ReadTells(w.dir, w.cursor); err != nil {
		return nil, err
	}
	for _, t := range tells {
		lines = append(lines, t.Fetch())
	}
	for _, m := range lines {
		var n int
		if m == nil {
			return nil, errors.New("the index of tells is damaged")
		} else if _, err := fmt.Sscanf(m.Text, wire.Text, &n); err != nil {
			return nil, fmt.Errorf("line %.8s has the text %q: %w", m.ID, m.Text, err)
		}
		numbers = append(numbers, n)
	}
	return numbers, nil
}
