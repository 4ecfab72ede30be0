package install

import (
	"cmp"
	_ "embed"
)

//go:embed opencode.js
var openCodeSource string

func opencode() harness {
	return harness{
		name:     "opencode",
		variable: "XDG_CONFIG_HOME", underVariable: "opencode", underHome: ".config/opencode",
		dirVariable: "OPENCODE_CONFIG_DIR",
		projectDir:  ".opencode", file: "plugins/meshd.js",
		format:        plugin{harness: "opencode", source: openCodeSource},
		steps:         []string{"restart OpenCode, and with version 2 its background server"},
		firesAtPrompt: true,
		examine:       examineOpenCode,
	}
}

func examineOpenCode(in *inspection) {
	in.offIfSet("OPENCODE_PURE")
	paths := append([]string{in.userFile("opencode.json"), in.userFile("opencode.jsonc")},
		in.projectFiles("opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc")...)
	// In version 2 a name with a minus switches a plugin off, and a later one without switches it on again.
	config, _ := plugin{}.config(in.content)
	config.ID = cmp.Or(config.ID, "meshd")
	var offIn string
	for _, l := range in.readLayers(dialect{byteOrderMark: true, comments: true, trailingCommas: true}, paths...) {
		for _, name := range literals(l.get("plugins")) {
			switch name {
			case "-" + config.ID, "-*":
				offIn = l.path
			case config.ID, "*":
				offIn = ""
			}
		}
	}
	if offIn != "" {
		in.switchedOff("plugins", offIn)
	}
}
