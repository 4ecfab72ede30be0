package sys

import (
	"syscall"
	"time"
)

const (
	// ServiceManager names the program that keeps a user's services running.
	ServiceManager = "systemd"
	// WatchesFolders reports whether fsnotify can watch a folder at a cost that does not grow with its files.
	WatchesFolders = true
	// GuardsLocalNetwork reports whether a program needs the user's permission to reach the local network.
	GuardsLocalNetwork = false
)

// ManagedFolder picks this system's, of the folders in which a program looks for an administrator's settings.
func ManagedFolder(linux, _ string) string { return linux }

// RelaxTimers lets this process's timers be half a millisecond late. The Go runtime's monitor otherwise
// wakes every 70 µs while any goroutine runs, which is half of a daemon's wake-ups.
func RelaxTimers() {
	// A build with cgo cannot reach all its threads. The service's unit asks for the same.
	_, _, _ = syscall.AllThreadsSyscall(syscall.SYS_PRCTL, syscall.PR_SET_TIMERSLACK, uintptr(500*time.Microsecond), 0)
}
