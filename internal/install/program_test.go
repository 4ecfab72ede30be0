package install_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"meshd/internal/install"
	"meshd/test/installtest"
)

func TestProgramIsNamedByAPathThatLasts(t *testing.T) {
	root := t.TempDir()
	cached := "cache/ab/" + strings.Repeat("ab", 32) + "-d"
	for _, dir := range []string{"cellar", "other", "go-build123/b001/exe", cached} {
		if err := os.Chmod(installtest.Put(t, filepath.Join(root, dir, "meshd-hook"), "#!/bin/sh\n"), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	installtest.Put(t, root+"/text/meshd-hook", "text")
	if err := os.Symlink("cellar", root+"/linked"); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ self, path, want string }{
		{"cellar", "other", "cellar"},
		{"cellar", "linked", "linked"},
		{"text", "other", "other"},
		{"go-build123/b001/exe", "other", "other"},
		{"go-build123/b001/exe", "text", ""},
		{cached, cached, ""},
	} {
		got, err := install.FindProgram("meshd-hook", filepath.Join(root, c.self, "meshd"), func(string) string { return filepath.Join(root, c.path) })
		if (err != nil) != (c.want == "") || err == nil && got != filepath.Join(root, c.want, "meshd-hook") {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
}
