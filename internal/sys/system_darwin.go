package sys

const (
	// ServiceManager names the program that keeps a user's services running.
	ServiceManager = "launchd"
	// WatchesFolders reports whether fsnotify can watch a folder at a cost that does not grow with its files.
	// With kqueue it holds each file open, and lists them all at each change.
	WatchesFolders = false
	// GuardsLocalNetwork reports whether a program needs the user's permission to reach the local network.
	GuardsLocalNetwork = true
)

// ManagedFolder picks this system's, of the folders in which a program looks for an administrator's settings.
func ManagedFolder(_, macOS string) string { return macOS }

// RelaxTimers does nothing, since macOS gathers the timers of a service by itself.
func RelaxTimers() {}
