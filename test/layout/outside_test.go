package layout_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// A module of its own can import nothing that is internal.
func TestTheExamplesRunInAnotherModule(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	root, err := filepath.Abs(root)
	must(err)
	dir := t.TempDir()
	for _, name := range []string{"go.mod", "go.sum", "gate/example_test.go", "node/example_test.go"} {
		data, err := os.ReadFile(filepath.Join(root, name))
		must(err)
		if name == "go.mod" {
			data = []byte(strings.Replace(string(data), "module meshd", "module example.com/outside", 1) + "require meshd v0.0.0\nreplace meshd => " + root + "\n")
		}
		must(os.MkdirAll(filepath.Join(dir, filepath.Dir(name)), 0o700))
		must(os.WriteFile(filepath.Join(dir, name), data, 0o600))
	}
	out, err := exec.CommandContext(t.Context(), "go", "test", "-C", dir, "-v", "./...").CombinedOutput()
	if err != nil || strings.Count(string(out), "--- PASS: Example") != 2 {
		t.Errorf("%v\n%s", err, out)
	}
}
