package testbed

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

const (
	systemdProgram = "/lib/systemd/systemd"
	nobody         = 65534
)

// bootScript is the first process of new namespaces. It gives its cgroup to nobody,
// starts its arguments there, and takes every process with it when its input ends.
const bootScript = `
	ip link set lo up
	mount -t tmpfs tmpfs /run
	mount -t cgroup2 cgroup2 /sys/fs/cgroup
	mkdir -p /run/systemd/system /run/user /sys/fs/cgroup/manager
	install -d -m 700 -o 65534 -g 65534 /run/user/65534
	chown -R 65534:65534 /sys/fs/cgroup/manager
	sh -ec 'echo $$ >/sys/fs/cgroup/manager/cgroup.procs; exec "$@"' sh "$@" >&2 &
	echo ready
	cat >/dev/null`

// A User is an unprivileged user with a temporary home and a real systemd --user,
// in namespaces and a cgroup that end with the test.
type User struct {
	cluster *Cluster
	home    string
	// holder is the unshare whose child is the first process.
	holder int
}

// UnderSystemd returns a user whose service manager answers. It skips the test without root or systemd.
func UnderSystemd(t testing.TB, programs *Programs) *User {
	t.Helper()
	if err := CanUnshare("nsenter", "setpriv", "systemctl", systemdProgram); err != nil {
		Lacks(t, RequireNamespaces, fmt.Errorf("cannot run systemd: %w", err))
	}
	u := &User{cluster: Local(t, programs), home: newFolder(t, programs, "user").dir}
	u.furnish()
	cgroup := u.newCgroup()
	defer cgroup.Close()

	var log output
	holder := exec.Command("unshare", slices.Concat(
		[]string{"--net", "--pid", "--fork", "--kill-child", "--mount-proc", "--ipc", "--uts", "--cgroup", "sh", "-ec", bootScript, "sh"},
		u.as(systemdProgram, "--user", "--log-target=console"))...)
	holder.Dir, holder.Stderr = "/", &log
	holder.SysProcAttr = &syscall.SysProcAttr{UseCgroupFD: true, CgroupFD: int(cgroup.Fd())}
	stdin, inErr := holder.StdinPipe()
	stdout, outErr := holder.StdoutPipe()
	if err := errors.Join(inErr, outErr, holder.Start()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = stdin.Close()
		_ = holder.Wait()
		if t.Failed() {
			t.Logf("the end of systemd's log:\n%s", tail(log.String()))
		}
	})
	if _, err := bufio.NewReader(stdout).ReadString('\n'); err != nil {
		t.Fatalf("cannot prepare the namespaces: %v", err)
	}
	u.holder = holder.Process.Pid
	u.WaitFor("systemctl --user is-active default.target")
	return u
}

// furnish gives the user the home, with the programs in it: their own folder is root's alone.
func (u *User) furnish() {
	bin := filepath.Join(u.home, "bin")
	err := errors.Join(os.Mkdir(bin, 0o755), os.Chown(bin, nobody, nobody), os.Chown(u.home, nobody, nobody))
	for _, program := range []string{Meshd, MeshdHook} {
		path := filepath.Join(bin, program)
		err = errors.Join(err, os.Link(filepath.Join(u.cluster.programs.Dir, program), path), os.Chmod(path, 0o755))
	}
	if err != nil {
		u.cluster.t.Fatal(err)
	}
}

// newCgroup makes an empty cgroup under the test's own. It skips the test on a
// machine that allows none, as most containers do, whatever the variables require.
func (u *User) newCgroup() *os.File {
	t := u.cluster.t
	t.Helper()
	parent, err := ownCgroup()
	if err != nil {
		t.Skip(err)
	}
	path, err := os.MkdirTemp(parent, "meshd-test") //nolint:usetesting
	if err != nil {
		t.Skipf("cannot make a cgroup: %v", err)
	}
	t.Cleanup(func() { u.cluster.Wait(path+" is removed", func() bool { return removeCgroup(path) == nil }) })
	cgroup, err := os.Open(path)
	if err = errors.Join(err, os.Chmod(path, 0o755)); err != nil {
		t.Fatal(err)
	}
	return cgroup
}

// ownCgroup returns the folder of this process's cgroup, in version 2's hierarchy.
func ownCgroup() (string, error) {
	memberships, _ := os.ReadFile("/proc/self/cgroup")
	own := regexp.MustCompile(`(?m)^0::(.*)$`).FindSubmatch(memberships)
	for _, mount := range []string{"/sys/fs/cgroup", "/sys/fs/cgroup/unified"} {
		var disk unix.Statfs_t
		if own != nil && unix.Statfs(mount, &disk) == nil && disk.Type == unix.CGROUP2_SUPER_MAGIC {
			return filepath.Join(mount, string(own[1])), nil
		}
	}
	return "", errors.New("this machine has no cgroup2 hierarchy")
}

// removeCgroup removes the innermost first. A cgroup's files go with it.
func removeCgroup(path string) error {
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		if entry.Type() == fs.ModeDir {
			_ = removeCgroup(filepath.Join(path, entry.Name())) // Then its parent stays too.
		}
	}
	return syscall.Rmdir(path)
}

// as returns the words that run a command as the user, in their home, with an environment from nothing.
func (u *User) as(command ...string) []string {
	id := strconv.Itoa(nobody)
	return append([]string{
		"setpriv", "--reuid", id, "--regid", id, "--clear-groups", "env", "-i", "--chdir", u.home,
		"HOME=" + u.home, "PATH=" + u.home + "/bin:/usr/bin:/bin", "XDG_RUNTIME_DIR=/run/user/" + id,
	}, command...)
}

func (u *User) run(script string) (string, error) {
	ctx, cancel := context.WithTimeout(u.cluster.t.Context(), patience)
	defer cancel()
	holder := strconv.Itoa(u.holder)
	enter := []string{"--target", holder, "--net", "--mount", "--ipc", "--uts", "--cgroup", "--pid=/proc/" + holder + "/ns/pid_for_children"}
	cmd := exec.CommandContext(ctx, "nsenter", append(enter, u.as("sh", "-ec", script)...)...)
	cmd.WaitDelay = time.Second
	out, err := cmd.CombinedOutput()
	return string(out), err
}

// Must runs shell text as the user, wants each command of it to succeed, and returns what it prints.
func (u *User) Must(script string) string {
	u.cluster.t.Helper()
	out, err := u.run(script)
	if err != nil {
		u.cluster.t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return out
}

// WaitFor runs shell text as the user until it succeeds.
func (u *User) WaitFor(script string) {
	u.cluster.t.Helper()
	u.cluster.Wait(script, func() bool {
		_, err := u.run(script)
		return err == nil
	})
}
