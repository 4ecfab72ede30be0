// Package opencode describes OpenCode, in its versions 1 and 2.
package opencode

import (
	"cmp"

	"meshd/internal/harness"
)

// Name is what meshd calls it.
const Name = "opencode"

// Program returns all that meshd knows of it, but for how it is installed.
func Program() harness.Program {
	return harness.Program{
		Name: Name, Title: "OpenCode",
		Folders:  harness.Folders{Variable: "XDG_CONFIG_HOME", UnderVariable: "opencode", UnderHome: ".config/opencode", DirVariable: "OPENCODE_CONFIG_DIR", Project: ".opencode"},
		Metering: harness.Metering{Reported: true},
		Plugin:   true, Hookless: []string{"--pure"}, OpensAtPrompt: true, EndsTurns: true,
		Servers: []string{"serve", "web"}, Daemons: []string{"--service"},
		Others: []string{"models", "stats", "export", "import", "debug", "service"},
		Shell:  []string{"OPENCODE_SESSION_ID", "OPENCODE_PID"},
		// Version 1 has only the mark that meshd's plugin adds.
		Mark: func(getenv func(string) string, _ []string) harness.Mark {
			return harness.Naming(cmp.Or(getenv("OPENCODE_SESSION_ID"), getenv(harness.SessionVariable)))
		},
	}
}
