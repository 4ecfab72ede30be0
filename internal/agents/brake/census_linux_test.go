package brake

import (
	"bufio"
	"os/exec"
	"syscall"
	"testing"

	"meshd/internal/agents"
	"meshd/internal/sys"
)

func TestAShellWaitsOnlyWhileItSleepsOnItsCommand(t *testing.T) {
	for script, want := range map[string]bool{
		"sleep 600 & echo; wait":                true,
		"sleep 600 & echo; while :; do :; done": false,
	} {
		shell := exec.Command("sh", "-c", script)
		shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		out, err := shell.StdoutPipe()
		if err == nil {
			err = shell.Start()
		}
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _, _ = syscall.Kill(-shell.Process.Pid, syscall.SIGKILL), shell.Wait() })
		if _, err := bufio.NewReader(out).ReadString('\n'); err != nil {
			t.Fatal(err)
		}
		p, err := sys.Read(shell.Process.Pid)
		if err != nil {
			t.Fatal(err)
		}
		if got := (details{}).Waits(agents.Entry{Process: p}); got != want {
			t.Errorf("%s: got %v", script, got)
		}
	}
}
