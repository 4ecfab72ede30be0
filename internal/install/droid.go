package install

import (
	"errors"
	"slices"
	"strings"
	"time"
)

func droid() harness {
	return harness{
		name:     "droid",
		variable: "FACTORY_HOME_OVERRIDE", underVariable: ".factory", underHome: ".factory",
		projectDir: ".factory", file: "hooks.json",
		format: settings{
			harness: "droid",
			preTool: "PreToolUse",
			others:  []string{"SessionStart", "UserPromptSubmit", "PostToolUse", "Stop", "SessionEnd"},
			held:    "Stop",
			unit:    time.Second, topLevel: true,
			// What a failed hook prints reaches the model.
			absorbs: true,
		},
		steps:   []string{"restart the Droid sessions that are running"},
		examine: examineDroid,
		hookRun: hookDroidRun,
	}
}

func examineDroid(in *inspection) {
	syntax := dialect{comments: true, trailingCommas: true, byteOrderMark: true}
	all := in.readLayers(syntax, append([]string{in.userFile("hooks.json")}, in.projectFiles(".factory/hooks.json")...)...)
	in.offIf(all, "hooksDisabled", "true")
}

func hookDroidRun(r *oneRun) error {
	if slices.ContainsFunc(r.Args, func(arg string) bool { return arg == "--settings" || strings.HasPrefix(arg, "--settings=") }) {
		return errors.New("meshd needs --settings for itself, and it is taken")
	}
	nested := r.harness.format.(settings)
	nested.topLevel = false
	r.harness.format = nested
	path, err := r.writeHooks("settings.json", nil)
	r.addFlags("--settings", path)
	return err
}
