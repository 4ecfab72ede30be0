package sys

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// tick is the unit of the times in /proc, on every architecture that Go runs on.
const tick = 10 * time.Millisecond

// KnowsBusy reports whether the system says which processes are asleep.
const KnowsBusy = true

// realm has the Boot and Space of every process that this one can see.
var realm = sync.OnceValues(func() (ID, error) {
	if self, err := os.Readlink("/proc/self"); err != nil || self != strconv.Itoa(os.Getpid()) {
		return ID{}, errors.New("/proc is missing, or is another PID namespace's")
	}
	boot, _ := readFile("/proc/sys/kernel/random/boot_id")
	space, _ := os.Readlink("/proc/self/ns/pid")
	return ID{Boot: fmt.Sprintf("%.8s", boot), Space: strings.Trim(space, "pid:[]")}, nil
})

func path(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

func contents(pid int, name string) (string, error) { return readFile(path(pid, name)) }

// readFile takes a third of the system calls of [os.ReadFile], which counts for a table of hundreds.
func readFile(path string) (string, error) {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return "", err
	}
	defer unix.Close(fd)
	var first [1024]byte
	for data := first[:0]; ; data = slices.Grow(data, len(data)) {
		n, err := unix.Read(fd, data[len(data):cap(data)])
		if err != nil {
			return "", err
		}
		// These files fill the buffer unless they have ended.
		if data = data[:len(data)+n]; len(data) < cap(data) {
			return string(data), nil
		}
	}
}

// Read returns one process. One that has ended and waits for its parent does not exist.
func Read(pid int) (Process, error) {
	id, err := realm()
	if err != nil {
		return Process{}, err
	}
	stat, err := contents(pid, "stat")
	if err != nil {
		return Process{}, err
	}
	// The name may hold anything, and so ends at the last parenthesis.
	open, end := strings.IndexByte(stat, '('), strings.LastIndexByte(stat, ')')
	const state, parent, group, session, terminal, userTime, systemTime, threads, start = 0, 1, 2, 3, 4, 11, 12, 17, 19
	var f [start + 1]string
	for i, rest := 0, strings.TrimSpace(stat[end+1:]); i < len(f); i++ {
		f[i], rest, _ = strings.Cut(rest, " ")
	}
	if open < 0 || f[start] == "" || f[state] == "X" || f[state] == "Z" && f[threads] == "1" {
		return Process{}, fs.ErrNotExist
	}
	if f[state] == "Z" {
		f[state] = threadState(pid)
	}
	number := func(field int) int {
		n, _ := strconv.Atoi(f[field])
		return n
	}
	p := Process{
		ID: id, Name: strings.Clone(stat[open+1 : end]), Parent: number(parent), Group: number(group), Session: number(session), Terminal: number(terminal) != 0,
		// One that is traced waits for its tracer in a state of its own.
		Stopped: f[state] == "T" || f[state] == "t" || f[state] == "D" && stopPending(pid),
		Busy:    f[state] == "R" || f[state] == "D", CPU: time.Duration(number(userTime)+number(systemTime)) * tick,
	}
	p.PID = pid
	p.Start, err = strconv.ParseInt(f[start], 10, 64)
	return p, err
}

// threadState returns the state of a process whose main thread has ended before the others.
func threadState(pid int) string {
	threads, _ := os.ReadDir(path(pid, "task"))
	for _, thread := range threads {
		stat, _ := contents(pid, "task/"+thread.Name()+"/stat")
		if rest := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:]); len(rest) > 0 && rest[0] != "Z" {
			return rest[0]
		}
	}
	return "Z"
}

// stopPending reports whether a process has yet to take a SIGSTOP. One that waits in the kernel
// runs nothing more until it has, and a parent in vfork waits for as long as its child is suspended.
func stopPending(pid int) bool {
	status, _ := contents(pid, "status")
	_, rest, _ := strings.Cut(status, "\nShdPnd:\t")
	mask, _, _ := strings.Cut(rest, "\n")
	pending, _ := strconv.ParseUint(mask, 16, 64)
	return pending&(1<<(unix.SIGSTOP-1)) != 0
}

// Numbers returns the number of every process that can be seen, for a small part of the cost of [All].
func Numbers() (pids []int) {
	folder, _ := os.Open("/proc")
	defer folder.Close()
	names, _ := folder.Readdirnames(0) // A nil file takes this too.
	for _, name := range names {
		if name[0] <= '9' {
			pid, _ := strconv.Atoi(name)
			pids = append(pids, pid)
		}
	}
	return pids
}

// All returns every process that can be seen.
func All() []Process {
	// The kernel takes 20 µs to describe each, so a long table is shared out among the cores.
	const batch = 512
	pids, self := Numbers(), os.Getuid()
	processes := make([]Process, len(pids))
	read := func(from int) {
		for i := from; i < min(from+batch, len(pids)); i++ {
			var folder syscall.Stat_t
			if syscall.Stat(path(pids[i], ""), &folder) != nil {
				continue
			}
			if p, err := Read(pids[i]); err == nil {
				p.User, p.Foreign = int(folder.Uid), int(folder.Uid) != self
				processes[i] = p
			}
		}
	}
	var readers sync.WaitGroup
	for from := batch; from < len(pids); from += batch {
		readers.Go(func() { read(from) })
	}
	read(0)
	readers.Wait()
	return slices.DeleteFunc(processes, func(p Process) bool { return p.PID == 0 })
}

// Age returns how long the process has run, at the least.
func (p Process) Age() time.Duration {
	var up unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &up) // Every kernel that Go runs on has this clock.
	return max(0, time.Duration(up.Nano())-time.Duration(p.Start+1)*tick)
}

// Args returns its command line, or nil if that cannot be read.
func (p Process) Args() []string {
	data, _ := contents(p.PID, "cmdline")
	return fields(data)
}

// Cwd returns its folder, or "".
func (p Process) Cwd() string {
	cwd, _ := os.Readlink(path(p.PID, "cwd"))
	return strings.TrimSuffix(cwd, " (deleted)")
}

// Waits reports whether it sleeps until a child ends, writes to it or leaves vfork, and not for a time or for other input.
// A kernel that does not say where a process sleeps gives "0".
func (p Process) Waits() bool {
	where, _ := contents(p.PID, "wchan")
	in := func(function string) bool { return strings.Contains(where, function) }
	return where == "0" && !p.Busy || slices.ContainsFunc([]string{"do_wait", "sigsuspend", "pipe_", "kernel_clone", "vfork"}, in)
}

// Piped reports whether its standard input is a pipe or a socket.
func (p Process) Piped() bool {
	input, _ := os.Readlink(path(p.PID, "fd/0"))
	return strings.HasPrefix(input, "pipe:") || strings.HasPrefix(input, "socket:")
}
