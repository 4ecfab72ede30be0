package harness

import "slices"

// InAgentShell reports whether this process was started from an agent's shell
// tool, and whose.
func InAgentShell(getenv func(string) string) (harness string, ok bool) {
	isSet := func(variable string) bool { return getenv(variable) != "" }
	for _, p := range programs() {
		if slices.ContainsFunc(p.shell, isSet) || p.shell == nil && p.mark(getenv, nil).Command {
			return p.Name, true
		}
	}
	switch {
	case isSet("CURSOR_AGENT"):
		return "cursor", true
	// A convention that several harnesses follow, and the mark of a home-made agent.
	case isSet("AI_AGENT"), isSet("MESHD_SESSION"):
		return "coding agent", true
	}
	return "", false
}
