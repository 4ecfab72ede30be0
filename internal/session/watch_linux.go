package session

import (
	"bytes"
	"encoding/binary"
	"errors"
	"runtime"

	"meshd/internal/store"

	"golang.org/x/sys/unix"
)

// A watch knows which files of a folder have changed. It asks the kernel when it is asked itself, so
// unlike fsnotify it is never behind: a session that was saved before a pause is in that pause's receipt.
type watch struct {
	fd      int
	folder  string
	inode   uint64
	cleanup runtime.Cleanup
	buffer  [16 << 10]byte
}

// watchFolder returns nil if the system has no watch to spare.
func watchFolder(folder string) *watch {
	fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	if err != nil {
		return nil
	}
	w := &watch{fd: fd, folder: folder, inode: store.StampOf(folder).Inode}
	w.cleanup = runtime.AddCleanup(w, func(fd int) { _ = unix.Close(fd) }, fd)
	if _, err := unix.InotifyAddWatch(fd, folder, unix.IN_MOVE|unix.IN_CREATE|unix.IN_CLOSE_WRITE|unix.IN_DELETE|unix.IN_ATTRIB); err != nil {
		w.close()
		return nil
	}
	return w
}

// changed returns the names of the files that have changed since it last did, if that is known.
func (w *watch) changed() (names map[string]bool, known bool) {
	if w == nil || store.StampOf(w.folder).Inode != w.inode {
		return nil, false
	}
	for names = map[string]bool{}; ; {
		n, err := unix.Read(w.fd, w.buffer[:])
		if err != nil {
			return names, errors.Is(err, unix.EAGAIN)
		}
		for events := w.buffer[:n]; len(events) > 0; {
			end := unix.SizeofInotifyEvent + binary.NativeEndian.Uint32(events[unix.SizeofInotifyEvent-4:])
			name := bytes.TrimRight(events[unix.SizeofInotifyEvent:end], "\x00")
			if len(name) == 0 { // The queue has overflowed, or the folder has gone.
				return nil, false
			}
			names[string(name)], events = true, events[end:]
		}
	}
}

func (w *watch) close() {
	if w != nil {
		w.cleanup.Stop()
		_ = unix.Close(w.fd)
	}
}
