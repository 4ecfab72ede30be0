package harness

// Kilo is a fork of OpenCode 1, and sets that one's variables as well as its own.
func kiloProgram() Program {
	return Program{
		Name: "kilo", servers: []string{"serve", "web"}, hookless: []string{"--pure"}, daemons: []string{"daemon"},
		others: []string{"models", "stats", "export", "import", "debug", "db", "config", "daemon", "plugin", "session", "profile"},
		shell:  []string{"KILO", "KILO_PID"}, mark: markedBy("MESHD_SESSION"), EndsTurns: true,
	}
}
