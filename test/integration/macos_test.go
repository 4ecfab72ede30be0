package integration

import (
	"flag"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"meshd/test/internal/testbed"
)

var asOnMacOS = flag.String("macos", "^Test(Stop|ExecHolds)", "the tests to run again as macOS shows processes")

// The tests of stops run again with programs that see no tags, and no environment of a shell or a basic tool.
// They run one at a time in a PID namespace, since any orphan that shows nothing is then in doubt.
func TestNamespacesShowProcessesAsOnMacOS(t *testing.T) {
	t.Parallel()
	if err := testbed.CanUnshare(); err != nil {
		testbed.Lacks(t, testbed.RequireNamespaces, err)
	}
	built, err := testbed.BuildAsOnMacOS(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = built.Remove() })
	cmd := exec.CommandContext(t.Context(), "unshare", "--pid", "--fork", "--kill-child", "--mount-proc", "sh", "-c", `"$@"; exit`, "sh",
		os.Args[0], "-test.v", "-test.run", *asOnMacOS, "-test.parallel=1", "-test.timeout=15m", "-trees", strconv.Itoa(*seeds))
	cmd.Env = append(os.Environ(), builtPrograms+"="+built.Dir, macOSPrograms+"="+built.Dir)
	out, err := cmd.CombinedOutput()
	if t.Logf("%s", regexp.MustCompile(`(?m)^=== .*\n`).ReplaceAll(out, nil)); err != nil || !strings.Contains(string(out), "--- PASS") {
		t.Error("the tests did not pass:", err)
	}
}
