package install

import (
	_ "embed"
	"path/filepath"
	"slices"
	"strings"
)

//go:embed pi.js
var piSource string

func pi() harness {
	return harness{
		name:     "pi",
		variable: "PI_CODING_AGENT_DIR", underHome: ".pi/agent",
		projectDir: ".pi", file: "extensions/meshd.js",
		format:  plugin{harness: "pi", source: piSource},
		steps:   []string{"restart Pi, or type /reload; a project's own extension needs its folder trusted"},
		examine: examinePi,
		hookRun: func(r *oneRun) error {
			path, err := r.writePlugin()
			r.addFlags("--extension", path)
			return err
		},
	}
}

// examinePi looks for a pattern that excludes the extension, as "pi config" writes one.
func examinePi(in *inspection) {
	excludes := func(entry string) bool {
		if !strings.HasPrefix(entry, "-") && !strings.HasPrefix(entry, "!") {
			return false
		}
		matches, _ := filepath.Match(filepath.Base(entry[1:]), filepath.Base(in.Path))
		return matches
	}
	for _, l := range in.readLayers(dialect{byteOrderMark: true}, append([]string{in.userFile("settings.json")}, in.projectFiles(".pi/settings.json")...)...) {
		if slices.ContainsFunc(literals(l.get("extensions")), excludes) {
			in.switchedOff("extensions", l.path)
		}
	}
	if in.env.Project != "" {
		in.Doubts = append(in.Doubts, Problem{"Pi loads " + in.Path + " only if it trusts that project", "start pi there, and trust the folder"})
	}
}
