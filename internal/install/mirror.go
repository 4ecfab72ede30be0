package install

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"meshd/internal/store"
)

// A mirror is a temporary folder that a harness takes for one of the user's.
type mirror struct {
	temporary, users string
	// except is the name in it that is meshd's own.
	except string
}

// Keep is for when the run has ended. It copies to the user's folders what the harness
// added or replaced in their mirrors, such as a renewed login or the conversation.
func (r Run) Keep() (err error) {
	for _, m := range r.mirrors {
		if failure := m.keep(); failure != nil {
			err = errors.Join(err, fmt.Errorf("cannot keep in %s what %s wrote: %w", m.users, r.Harness, failure))
		}
	}
	return err
}

func (m mirror) keep() error {
	// Behind a link, the harness has written to the user's folder itself.
	if info, _ := os.Lstat(m.temporary); info == nil || !info.IsDir() {
		return nil
	}
	files, err := os.ReadDir(m.temporary)
	for _, f := range files {
		from, to := filepath.Join(m.temporary, f.Name()), filepath.Join(m.users, f.Name())
		switch {
		case f.Name() == m.except:
		case f.IsDir():
			err = errors.Join(err, mirror{temporary: from, users: to}.keep())
		case f.Type().IsRegular():
			err = errors.Join(err, copyFile(from, to, f))
		}
	}
	return err
}

func copyFile(from, to string, entry fs.DirEntry) error {
	info, err := entry.Info()
	if err != nil {
		return err
	}
	f, err := os.Open(from)
	if err != nil {
		return err
	}
	defer f.Close()
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	if err := store.ReplaceFrom(to, f.WriteTo); err != nil {
		return err
	}
	return os.Chmod(to, info.Mode().Perm())
}
