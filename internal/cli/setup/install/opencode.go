package install

import (
	"bytes"
	"crypto/sha256"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

//go:embed opencode.js
var pluginSource string

func opencode() harness {
	return harness{
		name:     "opencode",
		variable: "XDG_CONFIG_HOME", underVariable: "opencode", underHome: ".config/opencode",
		dirVariable: "OPENCODE_CONFIG_DIR",
		projectDir:  ".opencode", file: "plugins/meshd.js",
		format:        plugin{},
		steps:         []string{"restart OpenCode, and with version 2 its background server"},
		firesAtPrompt: true,
		examine:       examineOpenCode,
	}
}

func examineOpenCode(in *inspection) {
	in.offIfSet("OPENCODE_PURE")
	paths := append([]string{in.userFile("opencode.json"), in.userFile("opencode.jsonc")},
		in.projectFiles("opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc")...)
	// In version 2 a name with a minus switches a plugin off, and a later one without switches it on again.
	var offIn string
	for _, l := range in.readLayers(dialect{byteOrderMark: true, comments: true, trailingCommas: true}, paths...) {
		for _, name := range literals(l.get("plugins")) {
			switch name {
			case "-meshd", "-*":
				offIn = l.path
			case "meshd", "*":
				offIn = ""
			}
		}
	}
	if offIn != "" {
		in.switchedOff("plugins", offIn)
	}
}

// configPrefix starts the one line of the plugin that differs between machines.
const configPrefix = "const meshdConfig = "

type pluginConfig struct {
	Hook      string `json:"hook"`
	Store     string `json:"store"`
	ParkHours int    `json:"parkHours"`
}

// plugin is OpenCode's format: a JavaScript file that is all meshd's.
type plugin struct{}

func (plugin) required() []string { return []string{"plugin"} }

// formerPlugins are the SHA-256 sums of opencode.js in earlier releases.
var formerPlugins = []string{"6502325cb2aa125200f59a8a42a7cc1496efbcd33cad13ab5b17dd78201f3cb4"}

func (plugin) isFormer(_ Env, content []byte) bool {
	before, rest, _ := strings.Cut(string(content), configPrefix)
	_, after, _ := strings.Cut(rest, "\n")
	return slices.Contains(formerPlugins, fmt.Sprintf("%x", sha256.Sum256([]byte(before+configPrefix+"{};\n"+after))))
}

func (p plugin) add(env Env, content []byte) ([]byte, error) {
	if _, ours := p.config(content); !ours && !isBlank(content) {
		return nil, errors.New("it is a plugin that meshd did not write")
	}
	config, err := json.Marshal(pluginConfig{env.Hook, env.Store, int(parkTimeout.Hours())})
	if err != nil {
		return nil, fmt.Errorf("cannot encode the plugin's settings: %w", err)
	}
	return []byte(strings.Replace(pluginSource, configPrefix+"{}", configPrefix+string(config), 1)), nil
}

func (p plugin) remove(_ Env, content []byte) ([]byte, error) {
	if _, ours := p.config(content); ours {
		return nil, nil
	}
	return content, nil
}

func (p plugin) entries(_ Env, content []byte) ([]entry, error) {
	config, ours := p.config(content)
	if !ours {
		return nil, nil
	}
	return []entry{{invocation: invocation{program: config.Hook, store: config.Store}, event: "plugin"}}, nil
}

// config returns what it can read. A plugin that a formatter has been over is
// still meshd's, and the next install mends it.
func (plugin) config(content []byte) (config pluginConfig, ours bool) {
	_, rest, ours := bytes.Cut(content, []byte(configPrefix))
	_ = json.NewDecoder(bytes.NewReader(rest)).Decode(&config)
	return config, ours
}
