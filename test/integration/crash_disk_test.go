//go:build unix

package integration

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"meshd/test/internal/testbed"
)

// onFailingDisk is a machine with one session, and a standing veto on it.
func onFailingDisk(t *testing.T) (*testbed.Node, *testbed.Agent) {
	n := testbed.Local(t, programs).Node("ana")
	n.Must("init", "--local")
	s := n.Claude("session", "")
	n.Send("veto", "here", "no tools today", "--tool", "Bash")
	return n, s
}

func commandOn(n *testbed.Node, program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = n.Home, []string{"HOME=" + n.Home, "MESHD_HOME=" + n.Store}
	return cmd
}

func TestOnAFullDiskNothingIsSentAndNothingLost(t *testing.T) {
	n, s := onFailingDisk(t)
	before := n.ReadFile("messages.jsonl")
	// The limit is in blocks of 512 or 1,024 bytes: none of the line fits, or a part.
	for _, blocks := range []string{"0", "2"} {
		out, err := commandOn(n, "/bin/sh", "-c", `ulimit -f "$1" && exec "$2" pause here "$3"`,
			"sh", blocks, filepath.Join(programs.Dir, testbed.Meshd), strings.Repeat("x", 3000)).CombinedOutput()
		if err == nil || n.ReadFile("messages.jsonl") != before {
			t.Fatalf("with room for %s blocks it succeeded, or changed the log: %s", blocks, out)
		}
		wantWords(t, "the error", string(out), "nothing was sent", "file too large")
		wantWords(t, "the refusal", s.Try(), "no tools today")
	}
	n.Must("pause", "here", "room again")
	wantWords(t, "the refusal", s.Try(), "room again")
}

func TestAReadOnlyStoreIsEnforcedAndTakesNothingNew(t *testing.T) {
	n, s := onFailingDisk(t)
	n.Send("pause", "here", "hold on")
	// Root writes whatever the modes, so under root the programs run as nobody.
	const nobody = 65534
	var user *syscall.Credential
	if os.Getuid() == 0 {
		user = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	for _, program := range []string{testbed.Meshd, testbed.MeshdHook} {
		data, err := os.ReadFile(filepath.Join(programs.Dir, program))
		if err = errors.Join(err, os.WriteFile(filepath.Join(n.Home, program), data, 0o700)); err != nil {
			t.Fatal(err)
		}
	}
	setModes := func(mode fs.FileMode) {
		err := filepath.WalkDir(n.Home, func(path string, _ fs.DirEntry, err error) error {
			if user != nil {
				err = errors.Join(err, os.Chown(path, nobody, nobody))
			}
			return errors.Join(err, os.Chmod(path, mode))
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	setModes(0o500)
	defer setModes(0o700)
	run := func(stdin, program string, args ...string) (string, error) {
		cmd := commandOn(n, filepath.Join(n.Home, program), args...)
		cmd.Stdin, cmd.SysProcAttr = strings.NewReader(stdin), &syscall.SysProcAttr{Credential: user}
		out, err := cmd.CombinedOutput()
		return string(out), err
	}

	out, err := run("", testbed.Meshd, "resume", "here")
	if wantWords(t, "the error", out, "nothing was sent", "permission denied"); err == nil {
		t.Error("the resume succeeded")
	}
	for _, c := range []testbed.Command{{Program: testbed.Meshd, Args: []string{"status"}}, s.Command("PreToolUse")} {
		out, err := run(c.Stdin, c.Program, c.Args...)
		if wantWords(t, "the output", out, "hold on"); err != nil {
			t.Errorf("%s: %v", c.Program, err)
		}
	}
}
