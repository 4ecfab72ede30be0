package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

const (
	lockRetry = 500 * time.Microsecond
	// lockWait bounds the wait for a writer that is frozen, so that a person
	// gets an error and not a hang.
	lockWait = 10 * time.Second
)

// Lock takes the store's lock, under which the log, the admissions, the
// indexes, the edits and the invites are written. It is not re-entrant, and is
// never held across network I/O.
func (d Dir) Lock(ctx context.Context) (unlock func(), err error) {
	return LockFile(ctx, d.Path(WriterLock))
}

// LockFile waits for the exclusive lock on a file.
func LockFile(ctx context.Context, path string) (unlock func(), err error) {
	if unlock, ok, err := TryLock(path); ok || err != nil {
		return unlock, err
	}
	ctx, cancel := context.WithTimeout(ctx, lockWait)
	defer cancel()
	lock := flock.New(path)
	if _, err := lock.TryLockContext(ctx, lockRetry); err != nil {
		return nil, fmt.Errorf("another meshd process holds %s: %w", path, err)
	}
	return func() { _ = lock.Unlock() }, nil
}

// TryLock takes the exclusive lock on a file if it is free.
func TryLock(path string) (unlock func(), ok bool, err error) {
	lock := flock.New(path)
	if ok, err = lock.TryLock(); errors.Is(err, fs.ErrNotExist) {
		if err = makeFolder(filepath.Dir(path)); err == nil {
			ok, err = lock.TryLock()
		}
	}
	return func() { _ = lock.Unlock() }, ok, err
}

// Hold takes a shared lock, as a sign of life that ends with the process.
func Hold(path string) (release func(), err error) {
	lock := flock.New(path)
	return func() { _ = lock.Unlock() }, lock.RLock()
}

// Held reports whether a process holds a lock on the file.
func Held(path string) bool {
	lock := flock.New(path, flock.SetFlag(os.O_RDONLY))
	free, err := lock.TryLock()
	_ = lock.Unlock()
	return err == nil && !free
}
