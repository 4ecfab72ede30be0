package install

import (
	"debug/buildinfo"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime/debug"

	"meshd/internal/sys"
	"meshd/internal/version"
)

// FindProgram returns the path by which settings are to name one of meshd's
// programs: beside the running one, self, or else on $PATH.
func FindProgram(name, self string, getenv func(string) string) (string, error) {
	beside, onPath := filepath.Join(filepath.Dir(self), name), LookPath(name, getenv)
	switch {
	// A package manager's link on $PATH outlives the versioned folder behind it.
	case lasting(beside) && lasting(onPath) && SameFile(beside, onPath):
		return onPath, nil
	case lasting(beside):
		return beside, nil
	case lasting(onPath):
		return onPath, nil
	}
	return "", fmt.Errorf("cannot find %s beside this program or on $PATH, and what \"go run\" builds does not last\nhint: install meshd and meshd-hook into one folder, as \"go install ./cmd/...\" does", name)
}

// lasting reports whether path is a program outside the Go tool's work folder and cache.
func lasting(path string) bool {
	return Runnable(path) && !regexp.MustCompile(`/go-build\d+/|/[0-9a-f]{64}-d/`).MatchString(path)
}

// LookPath returns a program's absolute path on $PATH, or "".
func LookPath(name string, getenv func(string) string) string {
	for _, dir := range filepath.SplitList(getenv("PATH")) {
		if path := filepath.Join(dir, name); Runnable(path) {
			return path
		}
	}
	return ""
}

// Runnable reports whether path is absolute and names a program that this user may run. An empty file, as a failed copy leaves, is none.
func Runnable(path string) bool {
	info, err := os.Stat(path)
	return err == nil && filepath.IsAbs(path) && !info.IsDir() && info.Size() > 0 && sys.MayRun(path)
}

// SameFile reports whether two paths lead to one file or folder.
func SameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return a == b || errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// BuiltFrom returns the source versions of a program and of the build self. Both are empty unless both are known.
func BuiltFrom(program string, self *debug.BuildInfo) (theirs, own string) {
	other, _ := buildinfo.ReadFile(program)
	if theirs, own = version.Source(other), version.Source(self); theirs == "" || own == "" {
		return "", ""
	}
	return theirs, own
}
