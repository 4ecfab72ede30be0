package brake

import (
	"slices"
	"time"

	"meshd/internal/sys"
)

// A parent that sees its child stop may act on that: a shell with job control goes on to its
// next command, and script or su stops itself. So a process is suspended only once its
// parent is, and a parent is continued only once its children have settled.

const (
	pollStep = 200 * time.Microsecond
	// settleWait bounds the wait for the processes of one generation to stop, or to settle.
	settleWait = 2 * time.Second
	// settleWork is how much a process that never sleeps must have run to count as settled.
	settleWork = 20 * time.Millisecond
)

// generations sorts processes by their depth in the trees that they form, roots first.
func generations(processes []sys.Process) (levels [][]sys.Process) {
	parents := map[int]int{}
	for _, p := range processes {
		parents[p.PID] = p.Parent
	}
	for _, p := range processes {
		depth := 0
		for pid := p.Parent; parents[pid] != 0 && depth < len(processes); pid = parents[pid] {
			depth++
		}
		for len(levels) <= depth {
			levels = append(levels, nil)
		}
		levels[depth] = append(levels[depth], p)
	}
	return levels
}

// await polls until each process has ended or is done, or until settleWait is up.
func await(processes []sys.Process, done func(before, now sys.Process) bool) {
	waiting := slices.Clone(processes)
	for deadline := time.Now().Add(settleWait); ; time.Sleep(pollStep) {
		waiting = slices.DeleteFunc(waiting, func(before sys.Process) bool {
			now, err := sys.Read(before.PID)
			return err != nil || now.ID != before.ID || done(before, now)
		})
		if len(waiting) == 0 || time.Now().After(deadline) {
			return
		}
	}
}

// suspend stops processes, and reports whether it signalled any. It leaves the children of one that does not stop for the next call.
func suspend(processes []sys.Process) (signalled bool) {
	late := map[int]bool{}
	for _, level := range generations(processes) {
		var stopping []sys.Process
		for _, p := range level {
			if late[p.PID] = late[p.Parent]; !late[p.PID] && !p.Stopped && p.Suspend() == nil {
				signalled, late[p.PID], stopping = true, true, append(stopping, p)
			}
		}
		await(stopping, func(_, now sys.Process) bool {
			if late[now.PID] = !now.Stopped; !now.Stopped && now.Busy {
				_ = now.Suspend() // Another of its threads may have taken the first, while this one waits in vfork.
			}
			return now.Stopped
		})
		for _, p := range stopping {
			late[p.PID] = late[p.PID] && !p.Gone()
		}
	}
	return signalled
}

// proceed continues processes.
func proceed(entries []entry) {
	var processes []sys.Process
	parents := map[int]bool{}
	for _, e := range entries {
		if p, err := sys.Read(e.Process.PID); err == nil && p.ID == e.Process {
			processes, parents[p.Parent] = append(processes, p), true
		}
	}
	for _, level := range slices.Backward(generations(processes)) {
		for _, p := range level {
			_ = p.Continue() // It may have ended.
		}
		continued := time.Now()
		await(slices.DeleteFunc(level, func(p sys.Process) bool { return !parents[p.PID] }), func(before, now sys.Process) bool {
			if now.Stopped {
				_, continued = now.Continue(), time.Now()
				return false
			}
			// Where nothing says whether a process is asleep, only time shows that it has settled.
			asleep := !now.Busy && (sys.KnowsBusy || time.Since(continued) > settleWork)
			return asleep || now.CPU-before.CPU >= settleWork
		})
	}
}
