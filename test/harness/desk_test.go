package harness

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"meshd/test/internal/model"
	"meshd/test/internal/testbed"
)

const dummyKey = "dummy-key-for-the-scripted-model"

// A desk is a team of two. Ben has the harness and a project, and Ana steers from her own daemon.
type desk struct {
	*testing.T
	harness  harness
	cluster  *testbed.Cluster
	ana, ben *testbed.Node
	model    *model.Server
	project  string
	// env is the harness's whole environment.
	env []string
	// harnessEnv is added for a headless run alone.
	harnessEnv []string
	// user runs the commands, if not root.
	user *syscall.Credential
	// names counts the names that unique has given out.
	names int
}

func newDesk(t *testing.T, h harness) *desk {
	t.Helper()
	d := &desk{T: t, harness: h, cluster: testbed.Local(t, &testbed.Programs{Dir: sealedPrograms})}
	d.ana = d.cluster.Found("ana")
	d.ben = d.cluster.Join(d.ana, "ben", "member")
	d.cluster.WaitConnected()
	// A request for a title or the like offers no tools, except in Codex.
	d.model = model.Start(func(r *model.Request) bool {
		return len(r.Tools) > len("null") && !strings.Contains(r.History, "single-line task title")
	})
	t.Cleanup(func() {
		if r := d.model.Take(func(*model.Request) bool { return true }); r != nil && t.Failed() {
			t.Logf("a request that no conversation took: %s", r.History)
		}
		d.model.Close()
	})
	d.project = d.path("project")
	d.env = []string{
		"HOME=" + d.ben.Home, "MESHD_HOME=" + d.ben.Store, "PATH=" + sealedPrograms + ":" + os.Getenv("PATH"),
		"PWD=" + d.project, "LANG=C.UTF-8", "TERM=xterm-256color", "SHELL=/bin/bash",
		"OPENSSL_CONF=/dev/null", // Node.js would look for it outside the seal.
	}
	d.check(os.Mkdir(d.project, 0o700))
	d.run("git", "init", "--quiet")
	d.env = append(d.env, h.configure(d)...)
	return d
}

func (d *desk) check(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

// path takes a relative path to be in Ben's home.
func (d *desk) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(d.ben.Home, name)
}

func (d *desk) put(name, content string) {
	d.Helper()
	d.check(errors.Join(os.MkdirAll(filepath.Dir(d.path(name)), 0o755), os.WriteFile(d.path(name), []byte(content), 0o644)))
}

func (d *desk) get(name string) string {
	d.Helper()
	content, err := os.ReadFile(d.path(name))
	d.check(err)
	return string(content)
}

// edit replaces the first occurrence of some text in a file.
func (d *desk) edit(name, old, text string) {
	d.Helper()
	before, after, found := strings.Cut(d.get(name), old)
	if !found {
		d.Fatalf("%s lacks %q", name, old)
	}
	d.put(name, before+text+after)
}

// unique returns a word that this desk has not used, and that is not part of another such word.
func (d *desk) unique(stem string) string {
	d.names++
	return fmt.Sprintf("%s-%03d", stem, d.names)
}

// newFile returns the path of a file in the project that does not exist yet.
func (d *desk) newFile(stem string) string { return filepath.Join(d.project, d.unique(stem)) }

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// command returns a command of Ben's, in the project.
func (d *desk) command(words ...string) *exec.Cmd {
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Dir, cmd.Env = d.project, slices.Clone(d.env)
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: d.user}
	return cmd
}

func (d *desk) run(words ...string) string {
	d.Helper()
	out, err := d.command(words...).CombinedOutput()
	if err != nil {
		d.Fatalf("%q: %v\n%s", words, err, out)
	}
	return string(out)
}

// waitReceipt waits until Ana's receipts for a line show Ben's one session in a state.
func (d *desk) waitReceipt(line testbed.Report, state string) {
	d.Helper()
	d.cluster.Wait("ana's receipt says that the session is "+state, func() bool {
		sessions := testbed.Decode[testbed.Report](d.ana.Run("receipts", line.ID, "--json")).Sessions
		return len(sessions) == 1 && sessions[0].Machine == "ben" && sessions[0].State == state
	})
}
