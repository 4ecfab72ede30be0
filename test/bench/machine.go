package main

import (
	"errors"
	"fmt"
	"runtime"
	"strconv"
	"time"

	"github.com/prometheus/procfs"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// describeMachine also refuses a folder in memory, where an fsync is free.
func describeMachine(dir string) (string, error) {
	var disk unix.Statfs_t
	if err := unix.Statfs(dir, &disk); err != nil {
		return "", fmt.Errorf("%s: %w", dir, err)
	}
	if disk.Type == unix.TMPFS_MAGIC || disk.Type == unix.RAMFS_MAGIC {
		return "", fmt.Errorf("%s is in memory, where nothing waits for a disk\nhint: pass -dir /var/tmp", dir)
	}
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return "", err
	}
	cpus, err1 := proc.CPUInfo()
	memory, err2 := proc.Meminfo()
	load, err3 := proc.LoadAvg()
	var kernel unix.Utsname
	if err := errors.Join(err1, err2, err3, unix.Uname(&kernel)); err != nil {
		return "", err
	}
	return fmt.Sprintf("Measured on %d cores (%s, %s) with %.0f GiB, Linux %s and %s, from a load average of %.2f.",
		runtime.NumCPU(), cpus[0].ModelName, runtime.GOARCH, float64(*memory.MemTotal)/(1<<20),
		unix.ByteSliceToString(kernel.Release[:]), runtime.Version(), load.Load1), nil
}

// usage is what the kernel has counted of a process.
type usage struct {
	// cpu is the time that all its threads have run.
	cpu time.Duration
	// rss counts shared pages whole, and pss shares them out among their users.
	rss, pss float64
	// peak is the most that has been resident at once.
	peak float64
	// files has what each of its descriptors is open on.
	files []string
}

func (p *process) cpu() (time.Duration, error) {
	// This is the id that clock_getcpuclockid gives. /proc counts in steps of 10 ms.
	var t unix.Timespec
	err := unix.ClockGettime(int32(^p.cmd.Process.Pid<<3|2), &t)
	return time.Duration(t.Nano()), errors.Join(err, p.gone())
}

func (p *process) usage() (u usage, err error) {
	pid := p.cmd.Process.Pid
	proc, err := procfs.NewProc(pid)
	if err != nil {
		return u, errors.Join(err, p.gone())
	}
	cpu, err1 := p.cpu()
	memory, err2 := proc.ProcSMapsRollup()
	files, err3 := proc.FileDescriptorTargets()
	state, err4 := proc.NewStatus()
	return usage{cpu, float64(memory.Rss), float64(memory.Pss), float64(state.VmHWM), files}, errors.Join(err1, err2, err3, err4)
}

// traffic is what a TCP socket has sent: its payload, and segments of any kind.
type traffic struct{ bytes, segments float64 }

// tcpTraffic returns the kernel's counters, by the name that a socket has in usage.files.
func tcpTraffic() (map[string]traffic, error) {
	sockets, err := netlink.SocketDiagTCPInfo(unix.AF_INET)
	if err != nil {
		return nil, fmt.Errorf("read the TCP counters: %w", err)
	}
	sent := make(map[string]traffic, len(sockets))
	for _, s := range sockets {
		if s.TCPInfo != nil {
			name := "socket:[" + strconv.FormatUint(uint64(s.InetDiagMsg.INode), 10) + "]"
			sent[name] = traffic{float64(s.TCPInfo.Bytes_acked), float64(s.TCPInfo.Segs_out)}
		}
	}
	return sent, nil
}
