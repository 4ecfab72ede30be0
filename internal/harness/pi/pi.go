// Package pi describes Pi.
package pi

import (
	"time"

	"meshd/internal/harness"
)

// Name is what meshd calls it.
const Name = "pi"

// Program returns all that meshd knows of it, but for how it is installed.
func Program() harness.Program {
	noExtensions := []string{"--no-extensions", "-ne"}
	return harness.Program{
		Name: Name, Title: "Pi",
		Folders:  harness.Folders{Variable: "PI_CODING_AGENT_DIR", UnderHome: ".pi/agent", Project: ".pi"},
		Metering: harness.Metering{Reported: true},
		Plugin:   true, Hookless: noExtensions, OneRunSurvives: noExtensions, EndsTurns: true,
		// It writes its name over its command line, so only its silence shows that it was started without extensions.
		Silent: 30 * time.Second,
		Others: []string{"install", "remove", "uninstall", "list", "config"},
		Mark:   harness.MarkedBy("PI_SESSION_ID"),
	}
}
