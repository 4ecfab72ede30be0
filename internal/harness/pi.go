package harness

import "time"

// Pi writes its name over its command line, so only its silence shows that it was started without extensions.
func piProgram() Program {
	return Program{
		Name: "pi", hookless: []string{"--no-extensions", "-ne"}, Silent: 30 * time.Second,
		others: []string{"install", "remove", "uninstall", "list", "config"},
		mark:   markedBy("PI_SESSION_ID"), EndsTurns: true,
	}
}
