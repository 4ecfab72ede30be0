// Package setup says how the hook is installed in Pi, and what keeps it from running there.
//
// The hook can be switched off by a - or ! pattern under extensions. One run is hooked by --extension.
package setup

import (
	_ "embed"
	"path/filepath"
	"slices"
	"strings"

	"meshd/internal/harness/pi"
	"meshd/internal/install"
	"meshd/internal/install/jsonc"
)

//go:embed pi.js
var source string

// New returns the harness's setup.
func New() install.Setup {
	return install.Setup{
		Program: pi.Program(),
		File:    "extensions/meshd.js",
		Format:  install.Plugin{Source: source},
		Steps:   []string{"restart Pi, or type /reload; a project's own extension needs its folder trusted"},
		Examine: examine,
		HookRun: func(r *install.OneRun) error {
			path, err := r.WritePlugin()
			r.AddFlags("--extension", path)
			return err
		},
	}
}

// examine looks for a pattern that excludes the extension, as "pi config" writes one.
func examine(in *install.Inspection) {
	excludes := func(entry string) bool {
		if !strings.HasPrefix(entry, "-") && !strings.HasPrefix(entry, "!") {
			return false
		}
		matches, _ := filepath.Match(filepath.Base(entry[1:]), filepath.Base(in.Path))
		return matches
	}
	for _, l := range in.ReadLayers(jsonc.Syntax{ByteOrderMark: true}, append([]string{in.UserFile("settings.json")}, in.ProjectFiles(".pi/settings.json")...)...) {
		if slices.ContainsFunc(jsonc.Literals(l.Get("extensions")), excludes) {
			in.SwitchedOff("extensions", l.Path)
		}
	}
	if in.Env.Project != "" {
		in.Doubts = append(in.Doubts, install.Problem{Text: "Pi loads " + in.Path + " only if it trusts that project", Mend: "start pi there, and trust the folder"})
	}
}
