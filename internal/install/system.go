package install

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"meshd/internal/store"
	"meshd/internal/sys"
)

// UsualHook is where a machine is taken to have the hook's program, when files are made for another.
const UsualHook = "/usr/local/bin/meshd-hook"

// madeMark is an empty file in each folder of managed settings that meshd has made, so that it removes only those.
const madeMark = ".meshd-made"

// A SystemPlan is a change to the managed settings of one harness: that of the file with the entries, and then its companions'.
type SystemPlan struct {
	Files  []Plan
	remove bool
}

// PlanSystem plans to put the hook into a harness's managed settings, or to take it out. The harness must have some.
func (env Env) PlanSystem(h Setup, remove bool) (SystemPlan, error) {
	env, h = env.managed(h)
	parts := []Setup{h}
	for _, c := range h.Managed.Companions {
		h.File, h.Format, h.Steps = c.File, companionFormat{c}, nil
		parts = append(parts, h)
	}
	plan, whole := env.Install, SystemPlan{remove: remove}
	if remove {
		plan = env.Uninstall
	}
	for _, part := range parts {
		p, err := plan(part)
		if err != nil {
			return SystemPlan{}, err
		}
		whole.Files = append(whole.Files, p)
	}
	return whole, nil
}

// Apply makes all of the changes, or takes back those that it has made.
// What it creates can be read by every user, whatever the umask, and a file that it edits keeps its owner.
func (s SystemPlan) Apply() (err error) {
	files := slices.Clone(s.Files)
	if s.remove {
		slices.Reverse(files)
	}
	for i, p := range files {
		if err = applyForAll(p); err != nil {
			for _, done := range files[:i] {
				err = errors.Join(err, applyForAll(Plan{Path: done.Path, Old: done.New, New: done.Old, dropsBackup: done.Backup != ""}))
			}
			break
		}
	}
	for _, p := range s.Files {
		removeMade(filepath.Dir(p.Path), s.remove && err == nil)
	}
	return err
}

func applyForAll(p Plan) error {
	if p.Changed() {
		if err := makeForAll(filepath.Dir(p.Path)); err != nil {
			return err
		}
	}
	p.forAll = true
	return p.Apply()
}

// A pendingFile is what [sys.ReplaceFile] writes into, before that takes the other's place.
type pendingFile interface {
	Chmod(fs.FileMode) error
	Chown(user, group int) error
}

// share gives a file the owner of the one that it is to replace, or if there is none lets every user read it.
func share(next pendingFile, path string) error {
	before, missing := os.Stat(path)
	if missing != nil {
		return next.Chmod(0o644)
	}
	return next.Chown(sys.Owner(before))
}

// aside is where a folder is while it is made or removed, so that it is never in its place without its mode and its mark.
func aside(folder string) string {
	return filepath.Join(filepath.Dir(folder), ".meshd-"+filepath.Base(folder))
}

func makeForAll(folder string) error {
	if _, err := os.Stat(folder); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := makeForAll(filepath.Dir(folder)); err != nil {
		return err
	}
	next := aside(folder)
	if err := os.MkdirAll(next, 0o755); err != nil {
		return err
	}
	if err := errors.Join(os.Chmod(next, 0o755), store.Touch(filepath.Join(next, madeMark))); err != nil {
		return err
	}
	return os.Rename(next, folder)
}

// removeMade removes a folder and those above it, as far as meshd made them and they hold nothing else.
// Once meshd has left, one that holds more is the administrator's, and only loses its mark.
func removeMade(folder string, left bool) {
	for ; folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		if files, _ := os.ReadDir(folder); len(files) == 1 && files[0].Name() == madeMark {
			_ = os.Rename(folder, aside(folder))
		} else if left {
			_ = os.Remove(filepath.Join(folder, madeMark))
		}
		_ = os.Remove(filepath.Join(aside(folder), madeMark))
		_ = sys.RemoveEmptyFolder(aside(folder))
	}
}

// CheckShared returns an error unless every user can run a program, and none but root can replace it.
// Whoever could would have their own code run as each of the others.
func CheckShared(program string) error {
	for _, path := range []string{program, Resolved(program)} {
		for ; path != filepath.Dir(path); path = filepath.Dir(path) {
			info, err := os.Stat(path)
			if err != nil {
				return err
			}
			user, _ := sys.Owner(info)
			var why string
			switch mode := info.Mode(); {
			case mode&0o001 == 0:
				why = "other users cannot reach " + path
			case user != 0 || mode&0o002 != 0 && mode&fs.ModeSticky == 0:
				why = "others than root can change " + path
			default:
				continue
			}
			return fmt.Errorf("%s cannot be every user's hook, since %s\nhint: as root, copy meshd and meshd-hook to %s with mode 755, and run that meshd", program, why, filepath.Dir(UsualHook))
		}
	}
	return nil
}

// checkReadable notes a managed file that the users' harnesses cannot read.
func (in *Inspection) checkReadable() {
	need := fs.FileMode(0o044)
	for path := in.Path; Within(path, in.ManagedFile("")); path, need = filepath.Dir(path), 0o011 {
		if info, err := os.Stat(path); err == nil && info.Mode()&need == 0 {
			in.Obstacles = append(in.Obstacles, Problem{"only its owner can read " + path + ", so no other user gets the hook", "as root: chmod a+rX " + Quote(path)})
		}
	}
}
