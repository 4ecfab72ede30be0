// Package setup says how the hook is installed in Goose, and what keeps it from running there.
//
// The hook can be switched off by a comment or trailing comma, or disabledPlugins. One run is hooked
// by a config folder of links to the user's.
package setup

import (
	"cmp"
	"errors"
	"path/filepath"
	"time"

	"meshd/internal/harness/goose"
	"meshd/internal/install"
	"meshd/internal/install/jsonc"
)

// New returns the harness's setup.
func New() install.Setup {
	return install.Setup{
		Program: goose.Program(),
		Sign:    ".config/goose",
		File:    "plugins/meshd/hooks/hooks.json",
		Format: install.HookLists{
			PreTool: "PreToolUse",
			Others:  []string{"SessionStart", "UserPromptSubmit", "PostToolUse", "PostToolUseFailure", "Stop", "SessionEnd"},
			Held:    "Stop",
			Unit:    time.Second,
		},
		Steps:         []string{"restart the Goose sessions that are running"},
		FiresAtPrompt: true,
		Examine:       examine,
		HookRun:       hookRun,
	}
}

// ownFolder returns one of Goose's own: config, data or state.
func ownFolder(env install.Env, name string) string {
	if root := env.Getenv(goose.Program().Folders.Variable); root != "" {
		return filepath.Join(root, name)
	}
	place := map[string][2]string{
		"config": {"XDG_CONFIG_HOME", ".config"}, "data": {"XDG_DATA_HOME", ".local/share"}, "state": {"XDG_STATE_HOME", ".local/state"},
	}[name]
	return filepath.Join(cmp.Or(env.Getenv(place[0]), filepath.Join(env.Home, place[1])), "goose")
}

func examine(in *install.Inspection) {
	in.Document(jsonc.Syntax{})
	paths := append([]string{filepath.Join(ownFolder(in.Env, "config"), "settings.json")},
		in.ProjectFiles(".config/goose/settings.json", ".config/goose/settings.local.json")...)
	in.OffIf(in.ReadLayers(jsonc.Syntax{}, paths...), "disabledPlugins", "meshd")
}

// hookRun moves all of Goose's folders to links, since one variable names them all.
func hookRun(r *install.OneRun) error {
	agents := r.Setup.ConfigDir(r.Machine)
	err := errors.Join(r.Mirror(".agents", agents, "plugins"), r.Mirror(".agents/plugins", filepath.Join(agents, "plugins"), r.Machine.OwnName()))
	for _, name := range []string{"config", "data", "state"} {
		err = errors.Join(err, r.Link(name, ownFolder(r.Machine, name)))
	}
	_, errHooks := r.WriteHooks(".agents/plugins/"+r.Machine.OwnName()+"/hooks/hooks.json", nil)
	r.Setenv(r.Setup.Folders.Variable, r.Scratch)
	return errors.Join(err, errHooks)
}
