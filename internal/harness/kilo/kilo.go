// Package kilo describes Kilo, which is a fork of OpenCode 1 and sets that one's variables as well as its own.
package kilo

import (
	"meshd/internal/harness"
)

// Name is what meshd calls it.
const Name = "kilo"

// Program returns all that meshd knows of it, but for how it is installed.
func Program() harness.Program {
	return harness.Program{
		Name: Name, Title: "Kilo",
		Folders:  harness.Folders{Variable: "XDG_CONFIG_HOME", UnderVariable: "kilo", UnderHome: ".config/kilo", DirVariable: "KILO_CONFIG_DIR", Project: ".kilo"},
		Metering: harness.Metering{Reported: true},
		Plugin:   true, Hookless: []string{"--pure"}, OpensAtPrompt: true, EndsTurns: true,
		Servers: []string{"serve", "web"}, Daemons: []string{"daemon"},
		Others: []string{"models", "stats", "export", "import", "debug", "db", "config", "daemon", "plugin", "session", "profile"},
		Shell:  []string{"KILO", "KILO_PID"}, Mark: harness.MarkedBy(harness.SessionVariable),
	}
}
