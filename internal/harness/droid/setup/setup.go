// Package setup says how the hook is installed in Droid, and what keeps it from running there.
//
// The hook can be switched off by hooksDisabled in a hooks.json. One run is hooked by --settings.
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
	h := install.Setup{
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
	h.Managed = &install.Managed{
		Linux: "etc/factory", MacOS: "Library/Application Support/Factory",
		File: "settings.json", Format: install.Pinned(h.Format, "hooks.hooksDisabled", "false"),
		Examine: examineManaged, Displaces: true,
	}
	return h
}

var syntax = jsonc.Syntax{Comments: true, TrailingCommas: true, ByteOrderMark: true}

// examineManaged heeds the user's switch only if the administrator has not set it.
func examineManaged(in *install.Inspection) {
	const setting = "hooks.hooksDisabled"
	managed := in.ReadLayers(syntax, in.Path)
	if v, _ := managed.Get(setting); v == nil {
		examine(in)
	}
	in.OffIf(managed, setting, "true")
}

func examine(in *install.Inspection) {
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
