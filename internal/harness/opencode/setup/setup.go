// Package setup says how the hook is installed in OpenCode, and what keeps it from running there.
//
// The hook can be switched off by $OPENCODE_PURE, or -meshd under plugins. One run is hooked by a
// plugin in $OPENCODE_CONFIG_CONTENT, and in version 2 --standalone.
package setup

import (
	"bytes"
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"net/url"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"meshd/internal/harness/opencode"
	"meshd/internal/install"
	"meshd/internal/install/jsonc"
)

// Source is the plugin for both versions.
//
//go:embed opencode.js
var Source string

// New returns the harness's setup.
func New() install.Setup {
	return install.Setup{
		Program:       opencode.Program(),
		File:          "plugins/meshd.js",
		Format:        install.Plugin{Source: Source},
		Steps:         []string{"restart OpenCode, and with version 2 its background server"},
		FiresAtPrompt: true,
		Examine:       examine,
		HookRun:       hookRun,
		Managed:       Managed(opencode.Program().Name),
	}
}

func examine(in *install.Inspection) {
	in.OffIfSet("OPENCODE_PURE")
	paths := append([]string{in.UserFile("opencode.json"), in.UserFile("opencode.jsonc")},
		in.ProjectFiles("opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc")...)
	// In version 2 a name with a minus switches a plugin off, and a later one without switches it on again.
	config, _ := install.Plugin{}.Config(in.Content)
	config.ID = cmp.Or(config.ID, "meshd")
	var offIn string
	for _, l := range in.ReadLayers(lenient, paths...) {
		for _, name := range jsonc.Literals(l.Get("plugins")) {
			switch name {
			case "-" + config.ID, "-*":
				offIn = l.Path
			case config.ID, "*":
				offIn = ""
			}
		}
	}
	if offIn != "" {
		in.SwitchedOff("plugins", offIn)
	}
}

func hookRun(r *install.OneRun) error {
	if err := AddPlugin(r, "OPENCODE_CONFIG_CONTENT"); err != nil {
		return err
	}
	// Version 2 runs a session in its shared server, which would not get the plugin, and version 1 lacks the flag.
	cmd := exec.Command(r.Args[0], append(slices.Clone(r.Args[1:r.First()]), "--help")...)
	cmd.Env = append(slices.Clone(r.Env), "HOME="+r.Scratch)
	help, _ := cmd.CombinedOutput() // A program that does not run is reported when it is to.
	switch own := r.Args[r.First():]; {
	case slices.ContainsFunc(own, func(arg string) bool { return arg == "--server" || strings.HasPrefix(arg, "--server=") }):
		return errors.New("its sessions run in the server that --server names")
	case !bytes.Contains(help, []byte("--standalone")), slices.Contains(own, "--standalone"), slices.Contains(own, "serve"):
	case len(own) > 0 && (own[0] == "run" || own[0] == "mini"):
		r.Args = slices.Insert(r.Args, r.First()+1, "--standalone")
	default:
		r.AddFlags("--standalone")
	}
	return nil
}

// AddPlugin lists the plugin in a variable that holds settings of OpenCode's, beside what it has.
func AddPlugin(r *install.OneRun, variable string) error {
	if slices.ContainsFunc(r.Args, func(arg string) bool { return arg == "attach" || strings.HasPrefix(arg, "--attach") }) {
		return errors.New("its sessions run in the server that it attaches to")
	}
	path, err := r.WritePlugin()
	if err != nil {
		return err
	}
	listed, err := listPlugin([]byte(r.Machine.Getenv(variable)), fileURL(filepath.Dir(path)))
	if err != nil {
		return fmt.Errorf("$%s: %w", variable, err)
	}
	r.Setenv(variable, strings.TrimSpace(string(listed)))
	return nil
}

func fileURL(path string) string { return (&url.URL{Scheme: "file", Path: path}).String() }
