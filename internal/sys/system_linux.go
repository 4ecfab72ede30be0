package sys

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
