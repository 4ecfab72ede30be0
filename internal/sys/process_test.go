package sys_test

import (
	"bufio"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"meshd/internal/sys"
)

// start returns a shell that runs until the test ends.
func start(t *testing.T, arg, variable string) (*exec.Cmd, sys.Process) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "/bin/sh", "-c", "echo; read _", arg)
	cmd.Env = []string{variable}
	_, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil || inErr != nil || outErr != nil {
		t.Fatal(err, inErr, outErr)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	if _, err := bufio.NewReader(out).ReadString('\n'); err != nil {
		t.Fatal(err)
	}
	p, err := sys.Read(cmd.Process.Pid)
	if err != nil {
		t.Fatal(err)
	}
	return cmd, p
}

func TestArgumentsAndEnvironmentAreReadWhole(t *testing.T) {
	for _, size := range []int{1024, 2048, 4096, 65536} {
		for _, size := range []int{size - 1, size, size + 1} {
			arg, value := strings.Repeat("a", size-len("/bin/sh -c echo; read _  ")), strings.Repeat("v", size-len("V= "))
			cmd, p := start(t, arg, "V="+value)
			if got := p.Args(); !slices.Equal(got, cmd.Args) {
				t.Errorf("read %d bytes of a command line of %d", len(strings.Join(got, " "))+1, size)
			}
			if got := p.Env().Get("V"); got != value {
				t.Errorf("read %d bytes of a value of %d", len(got), len(value))
			}
		}
	}
}
