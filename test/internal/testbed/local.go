package testbed

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"syscall"
	"testing"
)

// Local returns an empty cluster whose machines are processes on loopback.
func Local(t testing.TB, programs *Programs) *Cluster {
	return &Cluster{t: t, programs: programs, place: func(name string) machine { return newFolder(t, programs, name) }}
}

// folder is a machine that is only a home on this one.
type folder struct{ dir, programs string }

func newFolder(t testing.TB, programs *Programs, name string) folder {
	// Not t.TempDir, whose paths are too long for the daemon's socket.
	dir, err := os.MkdirTemp("", "meshd-"+name) //nolint:usetesting
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return folder{dir: dir, programs: programs.Dir}
}

func (f folder) home() string { return f.dir }

func (f folder) command(program string, args, env []string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(f.programs, program), args...)
	cmd.Dir, cmd.Env = f.dir, append([]string{"PATH=" + f.programs}, env...)
	return cmd
}

func (f folder) daemon(args, env []string) *exec.Cmd { return f.command(Meshd, args, env) }

// listen keeps the port that the daemon last logged, since its peers have stored it.
func (folder) listen(log string) []string {
	addr := "/ip4/127.0.0.1/tcp/0"
	for _, found := range regexp.MustCompile(`msg=listening .*?(/ip4/127\.0\.0\.1/tcp/\d+)`).FindAllStringSubmatch(log, -1) {
		addr = found[1]
	}
	return []string{"--listen", addr}
}

func (folder) pid(daemon *Process) (int, error) { return daemon.cmd.Process.Pid, nil }

func (folder) signal(daemon *Process, sig syscall.Signal) error {
	return daemon.cmd.Process.Signal(sig)
}

func (folder) read(path string) ([]byte, error) { return os.ReadFile(path) }

func (folder) write(path string, data []byte) error { return os.WriteFile(path, data, 0o600) }
