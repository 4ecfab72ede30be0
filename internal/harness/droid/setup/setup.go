// Package setup says how the hook is installed in Droid, and what keeps it from running there.
package setup

import (
	"errors"
	"slices"
	"strings"
	"time"

	"meshd/internal/harness/droid"
	"meshd/internal/install"
	"meshd/internal/install/jsonc"
)

// New returns the harness's setup.
func New() install.Setup {
	return install.Setup{
		Program: droid.Program(),
		File:    droid.HooksFile,
		Format: install.HookLists{
			PreTool: "PreToolUse",
			Others:  []string{"SessionStart", "UserPromptSubmit", "PostToolUse", "Stop", "SessionEnd"},
			Held:    "Stop",
			Unit:    time.Second, TopLevel: true,
			// What a failed hook prints reaches the model.
			Absorbs: true,
		},
		Steps:   []string{"restart the Droid sessions that are running"},
		Examine: examine,
		HookRun: hookRun,
	}
}

func examine(in *install.Inspection) {
	syntax := jsonc.Syntax{Comments: true, TrailingCommas: true, ByteOrderMark: true}
	all := in.ReadLayers(syntax, append([]string{in.UserFile(droid.HooksFile)}, in.ProjectFiles(".factory/hooks.json")...)...)
	in.OffIf(all, "hooksDisabled", "true")
}

func hookRun(r *install.OneRun) error {
	if slices.ContainsFunc(r.Args, func(arg string) bool { return arg == "--settings" || strings.HasPrefix(arg, "--settings=") }) {
		return errors.New("meshd needs --settings for itself, and it is taken")
	}
	nested := r.Setup.Format.(install.HookLists)
	nested.TopLevel = false
	r.Setup.Format = nested
	path, err := r.WriteHooks("settings.json", nil)
	r.AddFlags("--settings", path)
	return err
}
