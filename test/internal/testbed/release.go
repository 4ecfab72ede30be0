package testbed

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Release1 is that release's commit.
const Release1 = "c58a4bdfefea8428b3dd3e64c9e3b77cbb3727c4"

// BuildRelease builds some packages of an earlier commit into a temporary folder, after adding
// some files to it. It skips the test in a checkout that lacks the commit.
func BuildRelease(t testing.TB, commit string, added map[string]string, packages ...string) *Programs {
	t.Helper()
	root, err := execute(nil, nil, "git", "rev-parse", "--show-toplevel")
	p := &Programs{Root: t.TempDir(), Dir: t.TempDir()}
	archive := filepath.Join(p.Dir, "source.tar")
	if err == nil {
		_, err = execute(nil, nil, "git", "-C", strings.TrimSpace(string(root)), "archive", "--output", archive, commit)
	}
	if err != nil {
		t.Skipf("this checkout does not have the release: %v", err)
	}
	_, err = execute(nil, nil, "tar", "-xf", archive, "-C", p.Root)
	for name, text := range added {
		path := filepath.Join(p.Root, name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600))
	}
	if err = cmp.Or(err, p.build(t.Context(), p.Dir, nil, packages...)); err != nil {
		t.Fatal(err)
	}
	return p
}

// Use has a local machine run other programs from now on, as after an upgrade.
func (n *Node) Use(programs *Programs) {
	n.machine = folder{dir: n.Home, programs: programs.Dir}
}
