package install

// Kilo is a fork of OpenCode 1, and takes its plugin.
func kilo() harness {
	return harness{
		name:     "kilo",
		variable: "XDG_CONFIG_HOME", underVariable: "kilo", underHome: ".config/kilo",
		dirVariable: "KILO_CONFIG_DIR",
		projectDir:  ".kilo", file: "plugins/meshd.js",
		format:        plugin{harness: "kilo", source: openCodeSource},
		steps:         []string{"restart Kilo"},
		firesAtPrompt: true,
		examine:       func(in *inspection) { in.offIfSet("KILO_PURE") },
		hookRun:       func(r *oneRun) error { return r.addPlugin("KILO_CONFIG_CONTENT") },
	}
}
