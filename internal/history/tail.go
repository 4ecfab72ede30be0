package history

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"meshd/internal/store"
)

// tailBytes is the most that one call of Tail reads. No event is nearly as long.
const tailBytes = 1 << 20

// A Bookmark says how much of each file has been read.
type Bookmark map[string]int64

// Tail returns the next events of some sets past a bookmark, and the bookmark after them. That is the same once there are no more.
func Tail(dir store.Dir, after Bookmark, sets ...Set) (events []Event, next Bookmark, err error) {
	next = Bookmark{}
	room := int64(tailBytes)
	for _, f := range files(dir) {
		if !slices.Contains(sets, f.set) {
			continue
		}
		name, size := filepath.Base(f.path), store.StampOf(f.path).Size
		if e, lost := f.loss(); lost {
			if next[name+lostSuffix] = 1 + int64(e.Count); next[name+lostSuffix] != after[name+lostSuffix] {
				events = append(events, e)
			}
		}
		from := after[name]
		if from < 0 || from > size {
			from = 0 // It has been made anew.
		}
		data, failure := readPart(f.path, from, min(size-from, room))
		// A line that is still being written is left for the next time, unless it is damage that fills all the room.
		if len(data) < tailBytes || bytes.Contains(data, []byte{'\n'}) {
			data = data[:bytes.LastIndexByte(data, '\n')+1]
		}
		events, err = append(events, decode(data, Window{})...), errors.Join(err, failure)
		next[name], room = from+int64(len(data)), room-int64(len(data))
	}
	return events, next, err
}

// End returns the bookmark at the end of a set's files.
func End(dir store.Dir, set Set) Bookmark {
	end := Bookmark{}
	for _, f := range files(dir) {
		if f.set == set {
			end[filepath.Base(f.path)] = store.StampOf(f.path).Size
		}
	}
	return end
}

// CutBack removes what a set's files have gained since [End] returned a bookmark.
func CutBack(dir store.Dir, set Set, end Bookmark) (err error) {
	for name, size := range End(dir, set) {
		if size > end[name] {
			err = errors.Join(err, os.Truncate(dir.Path(store.History, name), end[name]))
		}
	}
	return err
}

func readPart(path string, from, size int64) ([]byte, error) {
	if size == 0 {
		return nil, nil
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.NewSectionReader(f, from, size))
}

// Size returns a number that changes when today's file of one of some sets grows, or drops an event.
func Size(dir store.Dir, now time.Time, sets ...Set) (size int64) {
	for _, set := range sets {
		path := pathOf(dir, set, now)
		size += store.StampOf(path).Size + store.StampOf(path+lostSuffix).Size
	}
	return size
}
