package install

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"time"
)

func goose() harness {
	return harness{
		name:     "goose",
		variable: "GOOSE_PATH_ROOT", underVariable: ".agents", underHome: ".agents", sign: ".config/goose",
		projectDir: ".agents", file: "plugins/meshd/hooks/hooks.json",
		format: settings{
			harness: "goose",
			preTool: "PreToolUse",
			others:  []string{"SessionStart", "UserPromptSubmit", "PostToolUse", "PostToolUseFailure", "Stop", "SessionEnd"},
			held:    "Stop",
			unit:    time.Second,
		},
		steps:         []string{"restart the Goose sessions that are running"},
		firesAtPrompt: true,
		examine:       examineGoose,
		hookRun:       hookGooseRun,
	}
}

// gooseFolder returns one of Goose's own: config, data or state.
func (env Env) gooseFolder(name string) string {
	if root := env.Getenv("GOOSE_PATH_ROOT"); root != "" {
		return filepath.Join(root, name)
	}
	place := map[string][2]string{
		"config": {"XDG_CONFIG_HOME", ".config"}, "data": {"XDG_DATA_HOME", ".local/share"}, "state": {"XDG_STATE_HOME", ".local/state"},
	}[name]
	return filepath.Join(cmp.Or(env.Getenv(place[0]), filepath.Join(env.Home, place[1])), "goose")
}

func examineGoose(in *inspection) {
	in.document(dialect{})
	paths := append([]string{filepath.Join(in.env.gooseFolder("config"), "settings.json")},
		in.projectFiles(".config/goose/settings.json", ".config/goose/settings.local.json")...)
	in.offIf(in.readLayers(dialect{}, paths...), "disabledPlugins", "meshd")
}

// hookGooseRun moves all of Goose's folders to links, since one variable names them all.
func hookGooseRun(r *oneRun) error {
	agents := r.harness.configDir(r.env)
	err := errors.Join(r.mirror(".agents", agents, "plugins"), r.mirror(".agents/plugins", filepath.Join(agents, "plugins"), r.env.ownName()))
	for _, name := range []string{"config", "data", "state"} {
		r.mirrors = append(r.mirrors, mirror{temporary: filepath.Join(r.scratch, name), users: r.env.gooseFolder(name)})
		if _, missing := os.Stat(r.env.gooseFolder(name)); missing == nil {
			err = errors.Join(err, os.Symlink(r.env.gooseFolder(name), filepath.Join(r.scratch, name)))
		}
	}
	_, errHooks := r.writeHooks(".agents/plugins/"+r.env.ownName()+"/hooks/hooks.json", nil)
	r.setenv(r.harness.variable, r.scratch)
	return errors.Join(err, errHooks)
}
