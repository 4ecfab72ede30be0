package integration

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"meshd/internal/sys"
	"meshd/test/internal/testbed"
)

// onSmallDisk is the variable that is set once a test runs in a mount namespace, with a small disk at the folder that it names.
const onSmallDisk = "MESHD_TEST_DISK"

// fullShop returns a shop whose agent is filling the disk that has the store. It returns false where the test has only started itself again.
func fullShop(t *testing.T, daemon bool) (s shop, filler testbed.Child, ok bool) {
	needs(t)
	t.Parallel()
	disk := os.Getenv(onSmallDisk)
	if disk == "" {
		pattern := "^" + strings.ReplaceAll(t.Name(), "/", "$/^") + "$"
		cmd := exec.CommandContext(t.Context(), "unshare", "--pid", "--fork", "--kill-child", "--mount-proc", "sh", "-c",
			`mount -t tmpfs -o size=8m tmpfs "$`+onSmallDisk+`" && "$@"; exit`, "sh", os.Args[0], "-test.v", "-test.run", pattern)
		cmd.Env = append(os.Environ(), onSmallDisk+"="+t.TempDir(), builtPrograms+"="+programs.Dir)
		if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "--- PASS") {
			t.Errorf("%v\n%s", err, out)
		}
		return s, filler, false
	}
	n := testbed.Local(t, programs).Node("ana")
	n.Store = disk + "/store"
	n.Must("init", "--local")
	if daemon {
		n.Start()
	}
	s = shopOn(t, n)
	filler = s.agent.Start(commandOf("s"), "for i in $(seq 6000); do cat /dev/zero >>"+disk+"/junk || : >"+s.path("full")+"; sleep 0.01; done", false)
	testbed.Local(t, programs).Wait("the disk is full", func() bool { _, err := os.Stat(s.path("full")); return err == nil })
	return s, filler, true
}

func TestStopOnAFullDisk(t *testing.T) {
	t.Parallel()
	// A long reason does not fit into what is left of the log's last block.
	reason := strings.Repeat("the disk is full ", 230)
	for name, daemon := range map[string]bool{"alone": false, "daemon": true} {
		t.Run(name, func(t *testing.T) {
			if s, filler, ok := fullShop(t, daemon); ok {
				s.n.Steer("stop", "here", reason)
				wantState(t, "suspended", filler)
				if !s.agent.Refused("s") || len(s.n.Log()) != 1 {
					t.Errorf("a call may run, under %+v", s.n.Log())
				}
				s.n.Steer("resume", "here")
				wantState(t, "running", filler)
			}
		})
		t.Run(name+"-with-no-reserve", func(t *testing.T) {
			s, filler, ok := fullShop(t, daemon)
			if !ok {
				return
			}
			disk := os.Getenv(onSmallDisk)
			s.check(os.Rename(s.n.Store+"/stop/reserve", disk+"/spent"))
			wantResult(t, s.n.Run("stop", "here", reason), 1, "all the same")
			wantState(t, "suspended", filler)
			wantResult(t, s.n.Run("status"), 0, "a stop that the disk would not take")
			wantResult(t, s.n.Run("doctor"), 1, "a stop could not be written")
			wantResult(t, s.n.Run("top"), 0, "a stop that is not on disk")
			wantResult(t, s.n.Run("status", "--line"), 0, "commands stopped")
			wantResult(t, s.n.Run("resume", "here", reason), 1, "its commands go on")
			waitState(t, "running", filler)

			wantResult(t, s.n.Run("stop", "here", reason, "--kill"), 1, "all the same")
			waitState(t, "gone", filler)
			s.check(os.Remove(disk + "/junk"))
			testbed.Local(t, programs).Wait("the stop is written", func() bool { return s.agent.Refused("s") })
			testbed.Local(t, programs).Wait("status knows that", func() bool { return !strings.Contains(s.n.Run("status").Stdout, "would not take") })
		})
	}
}

func TestAResumeOnAFullDiskNeedsNoKeeper(t *testing.T) {
	s, filler, ok := fullShop(t, false)
	if !ok {
		return
	}
	s.n.Steer("stop", "here")
	// The list is written again, with no room for it, when another command is found.
	disk := os.Getenv(onSmallDisk)
	_ = exec.Command("sh", "-c", "cat /dev/zero >"+disk+"/more").Run() // It ends when the disk is full.
	late := s.agent.Start(commandOf("s"), hammer, false)
	waitState(t, "suspended", late)
	for _, p := range sys.List() { // The test has a PID namespace of its own.
		if slices.Contains(p.Args(), "keep") {
			s.check(p.Signal(syscall.SIGKILL))
		}
	}
	s.check(os.Remove(disk + "/more"))
	s.n.Steer("resume", "here")
	wantState(t, "running", filler, late)
}

func TestStopDoubtsASessionThatBeganOnAFullDisk(t *testing.T) {
	s, filler, ok := fullShop(t, false)
	if !ok {
		return
	}
	s.n.Generic(testbed.Event{Event: "start", Session: "unwritten"})
	r := s.n.Run("stop", "here", "--json")
	wantState(t, "suspended", filler)
	wantDoubt(t, r, s.n.Status().Name, "unrecorded")
	s.n.Generic(testbed.Event{Event: "end", Session: "unwritten"})
	s.n.WaitConfirmed(testbed.Decode[testbed.Report](r))
}
