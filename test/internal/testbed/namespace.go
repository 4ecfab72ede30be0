package testbed

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// A namespace is a network namespace, named by the process that holds it open.
// That process ends with the test's own, so even a killed test leaves nothing behind.
type namespace int

// CanUnshare returns an error unless this process can make namespaces, and has the tools.
func CanUnshare(tools ...string) error {
	if runtime.GOOS != "linux" || os.Geteuid() != 0 {
		return errors.New("making namespaces takes root, on Linux")
	}
	for _, tool := range append(tools, "unshare", "ip") {
		if _, err := exec.LookPath(tool); err != nil {
			return err
		}
	}
	_, err := execute(nil, nil, "unshare", "--net", "true")
	return err
}

// newNamespace returns a namespace that has loopback alone, and forwards nothing.
func newNamespace(t testing.TB) namespace {
	t.Helper()
	// Links get no IPv6 address, so that IPv4 is the only way between two machines.
	holder := exec.Command("unshare", "--net", "sh", "-ec", `
		ip link set lo up
		echo 0 >/proc/sys/net/ipv4/ip_forward
		echo 1 >/proc/sys/net/ipv6/conf/default/disable_ipv6
		echo ready
		exec cat`)
	holder.Stderr = t.Output()
	stdin, inErr := holder.StdinPipe()
	stdout, outErr := holder.StdoutPipe()
	if err := errors.Join(inErr, outErr, holder.Start()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = stdin.Close()
		_ = holder.Wait()
	})
	if _, err := bufio.NewReader(stdout).ReadString('\n'); err != nil {
		t.Fatalf("cannot make a network namespace: %v", err)
	}
	return namespace(holder.Process.Pid)
}

// enter returns the words that run a command in the namespace, as the same process.
func (ns namespace) enter(command ...string) []string {
	return slices.Concat([]string{"nsenter", "--target", strconv.Itoa(int(ns)), "--net"}, command)
}

// ip runs lines of ip(8).
func (ns namespace) ip(lines ...string) error {
	return ns.feed(strings.Join(lines, "\n"), "ip", "-batch", "-")
}

// nft runs a script of nft(8).
func (ns namespace) nft(script string) error { return ns.feed(script, "nft", "--file", "-") }

func (ns namespace) feed(script string, command ...string) error {
	if _, err := execute(nil, []byte(script+"\n"), ns.enter(command...)...); err != nil {
		return fmt.Errorf("%w\n%s", err, script)
	}
	return nil
}
