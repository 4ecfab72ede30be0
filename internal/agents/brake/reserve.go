package brake

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"slices"

	"meshd/internal/store"
	"meshd/internal/sys"
)

const (
	// reserveSize is room enough for a line, the admissions and their indexes.
	reserveSize = 1 << 20
	// spareSize is room enough to list some 500 suspended processes.
	spareSize = 64 << 10
	// plenty is the room that a disk must have for some of it to be set aside.
	plenty = 4 * reserveSize
)

// Reserve sets room aside in a store, so that a steer can be written once the disk is full.
func Reserve(dir store.Dir) error {
	return errors.Join(setAside(dir, store.Reserve, reserveSize), setAside(dir, store.Spare, spareSize))
}

func setAside(dir store.Dir, name string, size int) error {
	if store.StampOf(dir.Path(name)).Size > 0 || !dir.Exists() || sys.FreeBytes(string(dir)) < plenty {
		return nil
	}
	// A disk that compresses would keep no room for zeros.
	filler := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(filler)
	return errors.Join(store.Touch(dir.Path(store.StopLock)), store.AppendRaw(dir.Path(name), filler))
}

// keepSpare makes the list of suspended processes the spare file again, if that is what it was written into.
func keepSpare(dir store.Dir) {
	if store.StampOf(dir.Path(store.Suspended)).Size == spareSize {
		_ = os.Rename(dir.Path(store.Suspended), dir.Path(store.Spare)) // Only the room is lost.
	}
}

// saveInSpare writes the list of suspended processes over the spare file, which takes no new room, and reports whether it could.
func saveInSpare(dir store.Dir, list []byte) bool {
	if len(list) > spareSize {
		return false
	}
	path := dir.Path(store.Spare)
	if store.StampOf(dir.Path(store.Suspended)).Size == spareSize {
		path = dir.Path(store.Suspended)
	}
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return false
	}
	_, err = file.Write(slices.Concat(list, bytes.Repeat([]byte{' '}, spareSize-len(list))))
	return errors.Join(err, file.Close()) == nil && os.Rename(path, dir.Path(store.Suspended)) == nil
}

// HasReserve reports whether the store has that room.
func HasReserve(dir store.Dir) bool { return store.StampOf(dir.Path(store.Reserve)).Size > 0 }

// UseReserve gives that room back to the disk, and reports whether there was any.
func UseReserve(dir store.Dir) bool { return os.Remove(dir.Path(store.Reserve)) == nil }
