package brake

import (
	"errors"
	"math/rand/v2"
	"os"

	"meshd/internal/store"
	"meshd/internal/sys"
)

const (
	// reserveSize is room enough for a line, the admissions and their indexes.
	reserveSize = 1 << 20
	// plenty is the room that a disk must have for some of it to be set aside.
	plenty = 4 * reserveSize
)

// Reserve sets room aside in a store, so that a steer can be written once the disk is full.
func Reserve(dir store.Dir) error {
	if store.StampOf(dir.Path(store.Reserve)).Size > 0 || !dir.Exists() || sys.FreeBytes(string(dir)) < plenty {
		return nil
	}
	// A disk that compresses would keep no room for zeros.
	filler := make([]byte, reserveSize)
	_, _ = rand.NewChaCha8([32]byte{}).Read(filler)
	return errors.Join(store.Touch(dir.Path(store.StopLock)), store.AppendRaw(dir.Path(store.Reserve), filler))
}

// UseReserve gives that room back to the disk, and reports whether there was any.
func UseReserve(dir store.Dir) bool { return os.Remove(dir.Path(store.Reserve)) == nil }
