package install

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/aymanbagabas/go-udiff"

	"meshd/internal/store"
	"meshd/internal/sys"
)

// A Plan is a change to one harness's file.
type Plan struct {
	Harness string
	Path    string
	// Old and New are the file's content, and nil where there is no file.
	Old, New []byte
	// Backup is where Apply keeps Old, if it does.
	Backup string
	// Steps are what is left for the user to do.
	Steps []string
	// Warnings say why no pause will hold after the change.
	Warnings []string

	dropsBackup bool
	// forAll is set for a file that every user's harness reads.
	forAll bool
}

// Changed reports whether Apply has anything to do.
func (p Plan) Changed() bool { return !same(p.Old, p.New) }

// Diff returns the change as a unified diff.
func (p Plan) Diff() string {
	label := func(content []byte) string {
		if content == nil {
			return os.DevNull
		}
		return p.Path
	}
	return udiff.Unified(label(p.Old), label(p.New), string(p.Old), string(p.New))
}

// Apply makes the change atomically. The file keeps its mode, and a symbolic
// link to it stays a link. Even with no change, it clears up after a run that was killed.
func (p Plan) Apply() error {
	target, _ := filepath.EvalSymlinks(p.Path)
	store.Sweep(cmp.Or(target, p.Path))
	store.Sweep(backupPath(p.Path))
	if !p.Changed() {
		return p.dropBackup()
	}
	// The harness rewrites its own settings while it runs.
	now, err := Read(p.Path)
	if err != nil {
		return err
	}
	if !same(now, p.Old) {
		return fmt.Errorf("%s changed while meshd was editing it\nhint: try again", p.Path)
	}
	if err := p.replace(); err != nil {
		return fmt.Errorf("cannot write %s: %w\nhint: meshd left it alone; make it writable, or if a tool generates it, "+
			"run this command with --dry-run and make that change in its source", p.Path, err)
	}
	return p.dropBackup()
}

func (p Plan) dropBackup() error {
	if p.dropsBackup {
		return store.Remove(backupPath(p.Path))
	}
	return nil
}

// replace writes the backup and the file, or neither.
func (p Plan) replace() error {
	// A rename would get past the mode, but whoever set it meant something by it.
	if info, err := os.Stat(p.Path); err == nil && info.Mode()&0o200 == 0 {
		return errors.New("it is read-only")
	}
	if p.Backup == "" {
		return write(FollowLinks(p.Path), p.New, p.forAll)
	}
	earlier, err := Read(p.Backup)
	if err == nil {
		err = store.Replace(p.Backup, p.Old)
	}
	if err != nil {
		return fmt.Errorf("cannot back it up: %w", err)
	}
	if err := write(FollowLinks(p.Path), p.New, p.forAll); err != nil {
		return errors.Join(err, write(p.Backup, earlier, false))
	}
	return nil
}

// backupPath has an ending that no harness loads.
func backupPath(path string) string { return path + ".meshd-backup" }

// Read returns nil for a missing file, and never for one that exists.
func Read(path string) ([]byte, error) {
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return append([]byte{}, content...), err
}

func write(path string, content []byte, forAll bool) error {
	if content == nil {
		return os.Remove(path)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return sys.ReplaceFile(path, 0o644, func(next io.Writer) (int64, error) {
		if forAll {
			if err := share(next.(pendingFile), path); err != nil {
				return 0, err
			}
		}
		return bytes.NewReader(content).WriteTo(next)
	})
}

// FollowLinks is filepath.EvalSymlinks for a file that need not exist. A loop
// of links has already failed the read.
func FollowLinks(path string) string {
	if dir, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
		path = filepath.Join(dir, filepath.Base(path))
	}
	target, err := os.Readlink(path)
	if err != nil {
		return path
	}
	if !filepath.IsAbs(target) {
		target = filepath.Join(filepath.Dir(path), target)
	}
	return FollowLinks(target)
}
