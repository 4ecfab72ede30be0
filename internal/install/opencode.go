package install

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

//go:embed opencode.js
var pluginSource string

// configPrefix starts the one line of the plugin that differs between machines.
const configPrefix = "const meshdConfig = "

type pluginConfig struct {
	Hook      string `json:"hook"`
	Store     string `json:"store"`
	ParkHours int    `json:"parkHours"`
}

// plugin is OpenCode's format: a JavaScript file that is all meshd's.
type plugin struct{}

func (plugin) events() []string { return []string{"plugin"} }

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
