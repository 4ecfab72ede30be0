package sys_test

import (
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"meshd/internal/sys"
)

const vforkVariable = "MESHD_TEST_VFORK"

// The helper's main thread waits in vfork, for a child that ends with its input.
func init() {
	if os.Getenv(vforkVariable) == "" {
		return
	}
	var input byte
	if child, _, _ := syscall.RawSyscall(syscall.SYS_CLONE, syscall.CLONE_VFORK|uintptr(syscall.SIGCHLD), 0, 0); child == 0 {
		_, _, _ = syscall.RawSyscall(syscall.SYS_READ, 0, uintptr(unsafe.Pointer(&input)), 1)
	}
	_, _, _ = syscall.RawSyscall(syscall.SYS_EXIT_GROUP, 0, 0, 0)
}

func TestAParentInVforkIsStoppedOnceTheSignalWaitsForIt(t *testing.T) {
	self, selfErr := os.Executable()
	cmd := exec.CommandContext(t.Context(), self)
	cmd.Env = []string{vforkVariable + "=1", "GODEBUG=asyncpreemptoff=1"}
	input, inErr := cmd.StdinPipe()
	if err := cmd.Start(); err != nil || selfErr != nil || inErr != nil {
		t.Fatal(err, selfErr, inErr)
	}
	t.Cleanup(func() { _, _ = input.Close(), cmd.Wait() })
	pid := cmd.Process.Pid
	wait := func(what string, holds func(sys.Process) bool) {
		t.Helper()
		for deadline := time.Now().Add(time.Minute); ; time.Sleep(5 * time.Millisecond) {
			if p, err := sys.Read(pid); err != nil || time.Now().After(deadline) {
				t.Fatalf("waited in vain until %s: %v", what, err)
			} else if holds(p) {
				return
			}
		}
	}
	wait("it waits for its child, and is not called stopped", func(p sys.Process) bool {
		stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
		for _, other := range sys.All() {
			if other.Parent == pid {
				return strings.Contains(string(stat), ") D ") && !p.Stopped && p.Waits()
			}
		}
		return false
	})
	// As the brake does: another of its threads may take the first signal.
	wait("it is stopped", func(p sys.Process) bool {
		_ = p.Signal(syscall.SIGSTOP)
		return p.Stopped
	})
	if err := cmd.Process.Signal(syscall.SIGCONT); err != nil {
		t.Fatal(err)
	}
	wait("it is continued", func(p sys.Process) bool { return !p.Stopped })
}
