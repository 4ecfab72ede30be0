// Package setup says how the hook is installed in Kilo, and what keeps it from running there.
//
// The hook can be switched off by $KILO_PURE. One run is hooked by a plugin in $KILO_CONFIG_CONTENT.
package setup

import (
	"meshd/internal/harness/kilo"
	opencodesetup "meshd/internal/harness/opencode/setup"
	"meshd/internal/install"
)

// New returns the harness's setup.
//
// Kilo is a fork of OpenCode 1, and takes its plugin.
func New() install.Setup {
	return install.Setup{
		Program:       kilo.Program(),
		File:          "plugins/meshd.js",
		Format:        install.Plugin{Source: opencodesetup.Source},
		Steps:         []string{"restart Kilo"},
		FiresAtPrompt: true,
		Examine:       func(in *install.Inspection) { in.OffIfSet("KILO_PURE") },
		HookRun:       func(r *install.OneRun) error { return opencodesetup.AddPlugin(r, "KILO_CONFIG_CONTENT") },
		Managed:       opencodesetup.Managed(kilo.Program().Name),
	}
}
