// Helper does for a test what a shell would, on a machine that has none.
//
//	helper idle                 keep a container up
//	helper exec PIDFILE CMD...  note the process id, and become the command
//	helper signal NUMBER PID
//	helper read FILE            exit 2 if there is no such file
//	helper write FILE           from standard input
//	helper sockets PID          list a process's TCP and UDP sockets
//	helper cut IP...            lose every packet to these neighbours
//	helper mend IP...
//	helper burst COUNT          tell all that many lines at once, and print their ids
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"meshd/node"
	"meshd/steer"
)

// lifetime ends a container whose test was interrupted before it could clean up.
const lifetime = 30 * time.Minute

func main() {
	if len(os.Args) < 2 || len(os.Args) == 2 && os.Args[1] != "idle" {
		fmt.Fprintln(os.Stderr, "usage: helper JOB ARGUMENT...")
		os.Exit(1)
	}
	if err := run(os.Args[1], os.Args[2:]); err != nil {
		fmt.Fprintln(os.Stderr, "helper:", err)
		if errors.Is(err, fs.ErrNotExist) {
			os.Exit(2)
		}
		os.Exit(1)
	}
}

func run(job string, args []string) error {
	switch job {
	case "idle":
		time.Sleep(lifetime)
		return nil
	case "exec":
		if err := os.WriteFile(args[0], []byte(strconv.Itoa(os.Getpid())), 0o600); err != nil {
			return err
		}
		return syscall.Exec(args[1], args[1:], os.Environ())
	case "signal":
		sig, badSignal := strconv.Atoi(args[0])
		pid, badPID := strconv.ParseUint(args[1], 10, 31)
		if err := errors.Join(badSignal, badPID); err != nil {
			return err
		}
		return syscall.Kill(int(pid), syscall.Signal(sig))
	case "read":
		data, err := os.ReadFile(args[0])
		if err == nil {
			_, err = os.Stdout.Write(data)
		}
		return err
	case "write":
		data, err := io.ReadAll(os.Stdin)
		if err != nil {
			return err
		}
		return os.WriteFile(args[0], data, 0o600)
	case "sockets":
		return printSockets("/proc/" + args[0])
	case "cut", "mend":
		return setNeighbours(args, job == "cut")
	case "burst":
		return burst(context.Background(), args[0])
	}
	return fmt.Errorf("unknown job %q", job)
}

// printSockets matches the process's descriptors against the kernel's tables,
// which list the sockets of every process.
func printSockets(proc string) error {
	descriptors, err := os.ReadDir(proc + "/fd")
	if err != nil {
		return err
	}
	open := map[string]bool{}
	for _, fd := range descriptors {
		if target, err := os.Readlink(proc + "/fd/" + fd.Name()); err == nil {
			open[target] = true
		}
	}
	for _, protocol := range []string{"tcp", "tcp6", "udp", "udp6"} {
		table, err := os.ReadFile(proc + "/net/" + protocol)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		for row := range strings.Lines(string(table)) {
			const local, inode = 1, 9
			if f := strings.Fields(row); len(f) > inode && open["socket:["+f[inode]+"]"] {
				fmt.Println(protocol + "/" + f[local])
			}
		}
	}
	return nil
}

func burst(ctx context.Context, count string) error {
	size, err := strconv.Atoi(count)
	if err != nil {
		return err
	}
	n, err := node.Open(ctx, "", node.Options{})
	if err != nil {
		return err
	}
	orders := make([]steer.Order, size)
	for i := range orders {
		orders[i] = steer.Order{Kind: steer.Tell, Text: fmt.Sprintf("line %d of %d", i+1, size)}
	}
	ids, err := n.Send(ctx, orders...)
	fmt.Println(strings.Join(ids, "\n"))
	return errors.Join(err, n.Close())
}
