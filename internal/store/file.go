package store

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strings"

	"meshd/internal/sys"
)

const (
	dirMode  = 0o700
	fileMode = 0o600
)

// create opens a file, and makes it and its folder if they are missing.
func create(path string, flag int) (*os.File, error) {
	flag |= os.O_CREATE | sys.NoWait
	f, err := os.OpenFile(path, flag, fileMode)
	if !errors.Is(err, fs.ErrNotExist) {
		return f, err
	}
	if err := makeFolder(filepath.Dir(path)); err != nil {
		return nil, err
	}
	return os.OpenFile(path, flag, fileMode)
}

// Touch makes an empty file if there is none.
func Touch(path string) error {
	f, err := create(path, os.O_RDONLY)
	if err != nil {
		return err
	}
	return f.Close()
}

// CreateNew makes an empty file and waits for the disk. Of several processes that try, all but one get [fs.ErrExist].
func CreateNew(path string) error {
	f, err := create(path, os.O_WRONLY|os.O_EXCL)
	if err != nil {
		return err
	}
	folder := filepath.Dir(path) // It may be new too.
	return errors.Join(f.Close(), Sync(folder), Sync(filepath.Dir(folder)))
}

// Replace swaps in a file's new content atomically and durably.
func Replace(path string, data []byte) error { return ReplaceFrom(path, bytes.NewReader(data).WriteTo) }

// ReplaceFrom is Replace for content that is too large to hold.
func ReplaceFrom(path string, write func(io.Writer) (int64, error)) error {
	dir := filepath.Dir(path)
	if err := makeFolder(dir); err != nil {
		return err
	}
	if err := sys.ReplaceFile(path, fileMode, write); err != nil {
		return err
	}
	return Sync(dir)
}

// Sweep removes the temporary files that a killed Replace of path left beside
// it. A Replace that is under way then fails, so the caller holds the file's lock if it has one.
func Sweep(path string) {
	const fewestDigits = 10 // A person's own copy has fewer.
	dir, name := filepath.Split(path)
	files, _ := os.ReadDir(dir)
	for _, f := range files {
		if digits, ok := strings.CutPrefix(f.Name(), "."+name); ok && len(digits) >= fewestDigits && strings.Trim(digits, "0123456789") == "" {
			_ = os.Remove(dir + f.Name())
		}
	}
}

// ReplaceDerived swaps in new content atomically without waiting for the
// disk, for a file that can be made again. The caller holds the file's lock:
// the temporary name is fixed, so a killed writer leaves no litter.
func ReplaceDerived(path string, data []byte) error {
	return ReplaceDerivedFrom(path, bytes.NewReader(data).WriteTo)
}

// ReplaceDerivedFrom is ReplaceDerived for content that is too large to hold.
func ReplaceDerivedFrom(path string, write func(io.Writer) (int64, error)) error {
	dir, name := filepath.Split(path)
	f, err := create(dir+"."+name+".new", os.O_WRONLY|os.O_TRUNC)
	if err != nil {
		return err
	}
	_, err = write(f)
	if err = errors.Join(err, f.Close()); err == nil {
		err = os.Rename(f.Name(), path)
	}
	if err != nil {
		_ = os.Remove(f.Name())
	}
	return err
}

// Rewrite changes a small file in place, for content of a fixed size that may be lost. It gives change the
// start of the file, in room, and writes what that returns. The caller holds the file's lock.
func Rewrite(path string, room []byte, change func([]byte) []byte) error {
	f, err := create(path, os.O_RDWR)
	if err != nil {
		return err
	}
	n, _ := f.Read(room) // What cannot be read is replaced.
	data := change(room[:n])
	if _, err = f.WriteAt(data, 0); err == nil && n > len(data) {
		err = f.Truncate(int64(len(data)))
	}
	return errors.Join(err, f.Close())
}

// Append adds whole lines to a file and returns once they are on disk. On an
// error the file is as it was. The caller holds the file's lock.
func Append(path string, lines []byte) error { return appendLines(path, lines, true) }

// AppendDerived is Append without the wait for the disk.
func AppendDerived(path string, lines []byte) error { return appendLines(path, lines, false) }

// AppendRaw adds bytes to a file in one write, which needs no lock.
func AppendRaw(path string, data []byte) error {
	f, err := create(path, os.O_WRONLY|os.O_APPEND)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	return errors.Join(err, f.Close())
}

func appendLines(path string, lines []byte, durable bool) error {
	f, err := create(path, os.O_RDWR|os.O_APPEND)
	if err != nil {
		return err
	}
	defer f.Close()
	size, err := f.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	// A torn last line must not swallow the first new one.
	last := []byte{'\n'}
	if size > 0 {
		if _, err := f.ReadAt(last, size-1); err != nil {
			return err
		}
	}
	if last[0] != '\n' {
		lines = append([]byte{'\n'}, lines...)
	}
	_, err = f.Write(lines)
	if err == nil && durable {
		err = f.Sync()
	}
	if err == nil && durable && size == 0 {
		err = Sync(filepath.Dir(path))
	}
	if err != nil {
		_ = f.Truncate(size)
	}
	return err
}

// Sync waits until a file, or a folder's list of files, is on disk.
func Sync(path string) error { return sys.Sync(path) }

// Open opens a file for reading.
func Open(path string) (*os.File, error) { return os.OpenFile(path, os.O_RDONLY|sys.NoWait, 0) }

// Read returns a file's content, which is empty if there is no such file.
func Read(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, err
}

// Remove deletes a file if there is one.
func Remove(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Lines yields the lines of data that are not blank, without the space around them.
func Lines(data []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for line := range bytes.Lines(data) {
			if line = bytes.TrimSpace(line); len(line) > 0 && !yield(line) {
				return
			}
		}
	}
}

// A Stamp tells one state of a file from another without reading it. The zero
// Stamp is that of a file that cannot be found.
type Stamp struct {
	Inode    uint64
	Size     int64
	Modified int64 // Unix nanoseconds
}

// StampOf returns the stamp of the file at path.
func StampOf(path string) Stamp {
	info, err := os.Stat(path)
	if err != nil {
		return Stamp{}
	}
	return StampFrom(info)
}

// StampFrom returns the stamp of a file that was just examined.
func StampFrom(info fs.FileInfo) Stamp {
	return Stamp{sys.Inode(info), info.Size(), info.ModTime().UnixNano()}
}
