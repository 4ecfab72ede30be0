package integration

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"meshd/internal/sys"
	"meshd/test/internal/testbed"
)

// withOwnEtc is the variable that is set once a test runs in a mount namespace with an empty /etc.
const withOwnEtc = "MESHD_TEST_OWN_ETC"

func TestInItsOwnMountsAKillAtEveryStepOf(t *testing.T) {
	testbed.OnlyInFull(t)
	needs(t)
	t.Parallel()
	for name, scenario := range map[string]func(*crash){
		"install":                 func(c *crash) { wiringTheSystem(c, false) },
		"uninstall":               func(c *crash) { wiringTheSystem(c, true) },
		"a stop on a full disk":   func(c *crash) { n, fill := smallDisk(c); stopping(c, n, fill) },
		"a resume on a full disk": func(c *crash) { n, fill := smallDisk(c); resuming(c, n, fill) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if os.Getenv(withOwnEtc) != "" {
				programs.Dir = "/etc/programs"
				killAtEveryStep(t, scenario)
				return
			}
			// The hook has to be where every user can run it. The umask is that of a careful administrator.
			const script = `mount -t tmpfs -o mode=755 tmpfs /etc && cp -r "$` + builtPrograms + `" /etc/programs && chmod -R 755 /etc/programs && umask 077 && "$@"; exit`
			pattern := "^" + strings.ReplaceAll(t.Name(), "/", "$/^") + "$"
			cmd := exec.CommandContext(t.Context(), "unshare", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc", "sh", "-c", script, "sh", os.Args[0], "-test.v", "-test.run", pattern)
			cmd.Env = append(os.Environ(), withOwnEtc+"=1", builtPrograms+"="+programs.Dir)
			out, err := cmd.CombinedOutput()
			if t.Logf("%s", out); err != nil || !strings.Contains(string(out), "kill points") {
				t.Error("it has failed:", err)
			}
		})
	}
}

func (c *crash) check(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

// smallDisk returns a machine whose store is on a disk of its own, and what fills that.
func smallDisk(c *crash) (n *testbed.Node, fill func()) {
	disk := c.TempDir()
	c.check(syscall.Mount("tmpfs", disk, "tmpfs", 0, "size=8m"))
	c.Cleanup(func() { _ = syscall.Unmount(disk, syscall.MNT_DETACH) })
	n = c.Node("ana")
	n.Store = disk + "/store"
	n.Must("init", "--local")
	return n, func() {
		if err := os.WriteFile(disk+"/junk", make([]byte, 8<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
			c.Fatal("the disk is not full:", err)
		}
	}
}

// managedSettings returns the mode, owner and content of all that is in the folders which the harnesses read.
func managedSettings(c *crash) map[string]string {
	all := map[string]string{}
	c.check(filepath.Walk("/etc", func(path string, info fs.FileInfo, err error) error {
		if err != nil || strings.HasPrefix(path, programs.Dir) {
			return err
		}
		content, _ := os.ReadFile(path) // A folder has none.
		user, group := sys.Owner(info)
		all[path] = fmt.Sprintf("%v %d:%d %s", info.Mode(), user, group, content)
		return nil
	}))
	return all
}

// wiringTheSystem has one harness that gets two new folders, and one with a file of the administrator's and a new one.
func wiringTheSystem(c *crash, remove bool) {
	const theirs = "/etc/codex/requirements.toml"
	c.Cleanup(func() { c.check(errors.Join(os.RemoveAll("/etc/codex"), os.RemoveAll("/etc/claude-code"))) })
	c.check(errors.Join(os.MkdirAll("/etc/codex", 0o755), os.Chmod("/etc/codex", 0o755), os.WriteFile(theirs, []byte("# ours\n"), 0o640), os.Chmod(theirs, 0o640), os.Chown(theirs, 0, 50)))
	n := c.Node("root")
	do, undo := []string{"install", "--system", "claude", "codex"}, []string{"uninstall", "--system", "claude", "codex"}
	before := managedSettings(c)
	n.Must(do...)
	after := managedSettings(c)
	if remove {
		do, undo, before, after = undo, do, after, before
	} else {
		n.Must(undo...)
	}
	c.killMeshd(n, do...)
	now := managedSettings(c)
	for _, known := range []map[string]string{before, after} {
		for path := range known {
			if now[path] != before[path] && now[path] != after[path] {
				c.Errorf("%s is neither as it was nor as it is to be: %.100s", path, now[path])
			}
		}
	}
	n.Must(do...)
	if diff := cmp.Diff(after, managedSettings(c)); diff != "" {
		c.Errorf("after the same command again: -want +got:\n%s", diff)
	}
	n.Must(undo...)
	if diff := cmp.Diff(before, managedSettings(c)); diff != "" {
		c.Errorf("after its undoing: -want +got:\n%s", diff)
	}
}
