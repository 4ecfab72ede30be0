package harness

// A HookState says in one word what a harness's settings make of the hook. It has nothing private in it, and teammates see it.
type HookState string

// The states. In the first six the hook runs, as far as files can tell.
const (
	HookWorks HookState = "ok"
	// HookSilent is installed, and has never fired.
	HookSilent HookState = "silent"
	// HookOutdated has entries that are not as this version writes them, and HookIncomplete lacks some.
	HookOutdated   HookState = "outdated"
	HookIncomplete HookState = "incomplete"
	// HookOtherBuild runs a program of other source than the daemon's.
	HookOtherBuild HookState = "other_build"
	// HookInProjects is in the settings of some projects, and not in the user's.
	HookInProjects HookState = "projects"

	HookMissing    HookState = "missing"
	HookOff        HookState = "off"
	HookUntrusted  HookState = "untrusted"
	HookElsewhere  HookState = "elsewhere"
	HookNoProgram  HookState = "no_program"
	HookUnreadable HookState = "unreadable"
	// HookIgnored is in a file that the harness does not load.
	HookIgnored HookState = "ignored"
)

// Runs reports whether it is one of those in which the hook does.
func (s HookState) Runs() bool {
	return s == HookWorks || s == HookSilent || s == HookOutdated || s == HookIncomplete || s == HookOtherBuild || s == HookInProjects
}
