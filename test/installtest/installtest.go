// Package installtest has what the tests of installing the hook share. It names a harness as a user does.
package installtest

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"meshd/internal/harnesses/setups"
	"meshd/internal/install"
)

// NewEnv returns a machine with an empty home.
func NewEnv(t *testing.T) install.Env {
	return install.Env{Getenv: func(string) string { return "" }, Home: t.TempDir(), Hook: "/bin/meshd-hook", Store: "/store"}
}

// Put writes a file, and returns its path.
func Put(t *testing.T, path, content string) string {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644)); err != nil {
		t.Fatal(err)
	}
	return path
}

// Get reads a file.
func Get(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// Apply makes a plan for a harness, and applies it.
func Apply(t *testing.T, plan func(install.Setup) (install.Plan, error), name string) install.Plan {
	t.Helper()
	p, err := plan(setups.Named(name))
	if err == nil {
		err = p.Apply()
	}
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// Inspect reads a harness's settings.
func Inspect(t *testing.T, env install.Env, name string) install.Status {
	t.Helper()
	s, err := env.Inspect(setups.Named(name))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// FilesUnder lists the files below a folder.
func FilesUnder(t *testing.T, dir string) (files []string) {
	t.Helper()
	err := filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() {
			files = append(files, strings.TrimPrefix(path, dir+"/"))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

// TwoStores returns two stores that exist, on one machine.
func TwoStores(t *testing.T) (a, b install.Env) {
	a = NewEnv(t)
	b = a
	a.Store = filepath.Dir(Put(t, t.TempDir()+"/format", "1"))
	b.Store = filepath.Dir(Put(t, t.TempDir()+"/format", "1"))
	return a, b
}
