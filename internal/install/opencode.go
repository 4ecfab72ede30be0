package install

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
		hookRun:       hookOpenCodeRun,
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

func hookOpenCodeRun(r *oneRun) error {
	if err := r.addPlugin("OPENCODE_CONFIG_CONTENT"); err != nil {
		return err
	}
	// Version 2 runs a session in its shared server, which would not get the plugin, and version 1 lacks the flag.
	cmd := exec.Command(r.Args[0], append(slices.Clone(r.Args[1:r.first()]), "--help")...)
	cmd.Env = append(slices.Clone(r.Env), "HOME="+r.scratch)
	help, _ := cmd.CombinedOutput() // A program that does not run is reported when it is to.
	switch own := r.Args[r.first():]; {
	case slices.ContainsFunc(own, func(arg string) bool { return arg == "--server" || strings.HasPrefix(arg, "--server=") }):
		return errors.New("its sessions run in the server that --server names")
	case !bytes.Contains(help, []byte("--standalone")), slices.Contains(own, "--standalone"), slices.Contains(own, "serve"):
	case len(own) > 0 && (own[0] == "run" || own[0] == "mini"):
		r.Args = slices.Insert(r.Args, r.first()+1, "--standalone")
	default:
		r.addFlags("--standalone")
	}
	return nil
}

// addPlugin lists the plugin in a variable that holds settings of OpenCode's, beside what it has.
func (r *oneRun) addPlugin(variable string) error {
	if slices.ContainsFunc(r.Args, func(arg string) bool { return arg == "attach" || strings.HasPrefix(arg, "--attach") }) {
		return errors.New("its sessions run in the server that it attaches to")
	}
	path, err := r.writePlugin()
	if err != nil {
		return err
	}
	d, err := parseDocument(cmp.Or(strings.TrimSpace(r.env.Getenv(variable)), "{}"))
	if err != nil {
		return fmt.Errorf("$%s: %w", variable, err)
	}
	address := jsonString((&url.URL{Scheme: "file", Path: filepath.Dir(path)}).String())
	if list := member(&d.root, "plugin"); isKind(list, '[') {
		r.setenv(variable, d.add(list, "", address))
	} else {
		r.setenv(variable, d.add(&d.root, "plugin", "["+address+"]"))
	}
	return nil
}
