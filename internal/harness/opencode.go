package harness

import "cmp"

func openCodeProgram() Program {
	return Program{
		Name: "opencode", servers: []string{"serve", "web"}, hookless: []string{"--pure"}, daemons: []string{"--service"},
		others: []string{"models", "stats", "export", "import", "debug", "service"},
		shell:  []string{"OPENCODE_SESSION_ID", "OPENCODE_PID"}, EndsTurns: true,
		// Version 1 has only the mark that meshd's plugin adds.
		mark: func(getenv func(string) string, _ []string) Mark {
			return naming(cmp.Or(getenv("OPENCODE_SESSION_ID"), getenv("MESHD_SESSION")))
		},
	}
}
