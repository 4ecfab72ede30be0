package harness

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"meshd/test/internal/testbed"
)

// Where seal.sh puts things.
const (
	sealedPrograms  = "/tmp/programs"
	sealedHarnesses = "/tmp/harnesses"
	sealedTest      = "/tmp/test"
)

// sealedLimit bounds one sealed test.
const sealedLimit = 12 * time.Minute

var (
	//go:embed seal.sh
	sealScript string
	//go:embed packages.txt
	packages string

	// programs are built when a test first needs them.
	programs *testbed.Programs
	build    = sync.OnceValue(func() (err error) {
		programs, err = testbed.Build(context.Background())
		return err
	})
	// programsAsOnMacOS are for the tests that have asOnMacOS in their names.
	programsAsOnMacOS *testbed.Programs
	buildAsOnMacOS    = sync.OnceValue(func() (err error) {
		programsAsOnMacOS, err = testbed.BuildAsOnMacOS(context.Background())
		return err
	})
)

const asOnMacOS = "AsOnMacOS"

func isSealed() bool { return os.Args[0] == sealedTest }

func TestMain(m *testing.M) {
	if isSealed() && os.Args[1] == mcpArgument {
		serveMCP(os.Stdin, os.Stdout)
		return
	}
	m.Run()
	for _, built := range []*testbed.Programs{programs, programsAsOnMacOS} {
		if built == nil {
			continue
		}
		if err := built.Remove(); err != nil {
			log.Fatal(err)
		}
	}
}

// sealed runs a test's body in namespaces of its own, by starting the test's
// program again in them. Whatever the body leaves running ends with them.
func sealed(t *testing.T, h harness, body func(*testing.T)) {
	t.Helper()
	if isSealed() {
		body(t)
		return
	}
	t.Parallel()
	root, err := h.installedIn()
	if err = errors.Join(testbed.CanUnshare("tmux", "git"), err); err != nil {
		testbed.Lacks(t, testbed.RequireHarnesses, err)
	}
	self, err := os.Executable()
	prepare, built := build, &programs
	if strings.Contains(t.Name(), asOnMacOS) {
		prepare, built = buildAsOnMacOS, &programsAsOnMacOS
	}
	if err := errors.Join(err, prepare()); err != nil {
		t.Fatal(err)
	}
	pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"
	cmd := exec.CommandContext(t.Context(), "unshare", "--net", "--pid", "--ipc", "--mount", "--fork", "--kill-child", "--mount-proc",
		"sh", "-c", sealScript, "seal.sh", t.TempDir(), (*built).Dir, root, self,
		"-test.v", "-test.run", pattern, "-test.timeout", sealedLimit.String())
	cmd.Env = []string{"PATH=" + sealedHarnesses + "/node/bin:/usr/sbin:/usr/bin:/sbin:/bin"}
	out, err := cmd.CombinedOutput()
	t.Logf("%s", regexp.MustCompile(`(?m)^=== .*\n`).ReplaceAll(out, nil))
	if err != nil || !strings.Contains(string(out), "--- PASS: "+t.Name()+" ") {
		t.Errorf("the sealed test did not pass: %v", err)
	}
}

// pinned returns the harness's npm packages, each with its version.
func (h harness) pinned() string {
	for line := range strings.Lines(packages) {
		if list, ok := strings.CutPrefix(line, h.name+" "); ok {
			return strings.TrimSpace(list)
		}
	}
	return ""
}

// installedIn returns the folder in which test/harness/install has put the harnesses.
func (h harness) installedIn() (string, error) {
	root := os.Getenv("MESHD_HARNESSES")
	if root == "" {
		cache, err := os.UserCacheDir()
		if err != nil {
			return "", err
		}
		root = filepath.Join(cache, "meshd-harnesses")
	}
	if found, _ := os.ReadFile(filepath.Join(root, h.name, "installed")); string(found) != h.pinned()+"\n" {
		return "", fmt.Errorf("%s is not in %s: run test/harness/install", h.pinned(), root)
	}
	return filepath.Abs(root)
}
