package layout_test

import (
	"go/build"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestOnlySysDiffersBySystem(t *testing.T) {
	for pkg, paths := range list(t, "Imports") {
		if under(pkg, "meshd/test", "meshd/internal/sys") {
			continue
		}
		for _, path := range paths {
			if under(path, "syscall", "golang.org/x/sys", "github.com/google/renameio") {
				t.Errorf("%s imports %s, which only internal/sys may", pkg, path)
			}
			if under(path, "github.com/fsnotify") && pkg != "meshd/internal/daemon" {
				t.Errorf("%s watches files, which only the daemon does", pkg)
			}
		}
		files, err := filepath.Glob("../../" + strings.TrimPrefix(pkg, "meshd/") + "/*.go")
		if err != nil || len(files) == 0 {
			t.Fatalf("no files in %s: %v", pkg, err)
		}
		for _, file := range files {
			if !strings.HasSuffix(file, "_test.go") {
				wantPortable(t, file)
			}
		}
	}
}

var namesASystem = regexp.MustCompile(`(?m)^//go:build|runtime\.GOOS|"/(proc|dev)/`)

func wantPortable(t *testing.T, file string) {
	source, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	if found := namesASystem.Find(source); found != nil {
		t.Errorf("%s has %s, which belongs in internal/sys", file, found)
	}
	// Only a file with no system in its name is built for one that does not exist.
	nowhere := build.Context{GOOS: "none", GOARCH: "none"}
	if built, err := nowhere.MatchFile(filepath.Split(file)); !built {
		t.Errorf("%s is for some systems only, and belongs in internal/sys (%v)", file, err)
	}
}
