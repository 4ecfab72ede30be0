package testbed

import (
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// container is a machine that is a home in a container. The container idles,
// and its daemon is one more command, so that commands also work with no daemon.
type container struct {
	project  *project
	id, user string
	// hidden is set if the daemon is to listen on loopback alone.
	hidden bool
}

func (c container) home() string { return "/home/" + c.user }

func (c container) pidFile() string { return "/home/" + c.user + ".pid" }

func (c container) command(program string, args, env []string) *exec.Cmd {
	flags := []string{"exec", "--interactive"}
	for _, variable := range env {
		flags = append(flags, "--env", variable)
	}
	return exec.Command("docker", slices.Concat(flags, []string{c.id, program}, args)...)
}

func (c container) daemon(args, env []string) *exec.Cmd {
	return c.command(helper, append([]string{"exec", c.pidFile(), "/bin/" + Meshd}, args...), env)
}

func (c container) listen(log string) []string {
	if c.hidden {
		return folder{}.listen(log)
	}
	return nil
}

func (c container) pid(*Process) (int, error) {
	text, err := c.read(c.pidFile())
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(string(text))
}

func (c container) signal(daemon *Process, sig syscall.Signal) error {
	if verb, whole := map[syscall.Signal]string{syscall.SIGSTOP: "pause", syscall.SIGCONT: "unpause"}[sig]; whole {
		_, err := execute(nil, nil, "docker", verb, c.id)
		return err
	}
	pid, err := c.pid(daemon)
	if err == nil {
		_, err = c.helper(nil, "signal", strconv.Itoa(int(sig)), strconv.Itoa(pid))
	}
	return err
}

func (c container) read(path string) ([]byte, error) {
	data, err := c.helper(nil, "read", path)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 2 {
		return nil, fs.ErrNotExist
	}
	return data, err
}

func (c container) write(path string, data []byte) error {
	_, err := c.helper(data, "write", path)
	return err
}

func (c container) helper(stdin []byte, args ...string) ([]byte, error) {
	return execute(nil, stdin, append([]string{"docker", "exec", "--interactive", c.id, helper}, args...)...)
}

func (c container) guest(name string) machine {
	c.user, c.hidden = name, true
	return c
}

func (c container) ip() (string, error) {
	format := fmt.Sprintf(`{{(index .NetworkSettings.Networks "%s_office").IPAddress}}`, c.project.name)
	out, err := execute(nil, nil, "docker", "inspect", "--format", format, c.id)
	return strings.TrimSpace(string(out)), err
}

func (c container) move() error {
	c.project.moves++
	network, ip := c.project.name+"_office", fmt.Sprintf("%s.%d", c.project.office, 100+c.project.moves)
	if _, err := execute(nil, nil, "docker", "network", "disconnect", network, c.id); err != nil {
		return err
	}
	_, err := execute(nil, nil, "docker", "network", "connect", "--ip", ip, network, c.id)
	return err
}

func (c container) cut(ips []string) error {
	_, err := c.helper(nil, append([]string{"cut"}, ips...)...)
	return err
}

func (c container) mend(ips []string) error {
	_, err := c.helper(nil, append([]string{"mend"}, ips...)...)
	return err
}
