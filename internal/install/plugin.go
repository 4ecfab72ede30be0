package install

import (
	"bytes"
	"crypto/sha256"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// sharedSource is how every plugin begins.
//
//go:embed plugin.js
var sharedSource string

// configPrefix starts the one line of the plugin that differs between machines.
const configPrefix = "const meshdConfig = "

type pluginConfig struct {
	Hook      string `json:"hook"`
	Store     string `json:"store"`
	ParkHours int    `json:"parkHours"`
	// ID tells it from the plugins of other stores, and Harness is the program that loads it.
	ID      string `json:"id"`
	Harness string `json:"harness"`
}

// plugin is the format of the harnesses that load JavaScript: a file that is all one store's.
type plugin struct{ harness, source string }

// ownName is what the store's plugin is called where "meshd" may be taken.
func (env Env) ownName() string { return fmt.Sprintf("meshd-%.4x", sha256.Sum256([]byte(env.Store))) }

// plugins returns the entries of every store's plugin, if the harness takes plugins.
func (h harness) plugins(env Env) (all []entry) {
	if _, ok := h.format.(plugin); !ok {
		return nil
	}
	dir := filepath.Dir(h.usualPath(env))
	files, _ := os.ReadDir(dir)
	for _, f := range files {
		if path := filepath.Join(dir, f.Name()); strings.HasPrefix(f.Name(), "meshd") && filepath.Ext(path) == ".js" {
			content, _ := read(path)
			found, _ := h.format.entries(env, content)
			for _, e := range found {
				e.file = path
				all = append(all, e)
			}
		}
	}
	return all
}

func (plugin) required() []string { return []string{"plugin"} }

// formerPlugins are the SHA-256 sums of the plugins of earlier releases.
var formerPlugins = []string{
	"6502325cb2aa125200f59a8a42a7cc1496efbcd33cad13ab5b17dd78201f3cb4",
	"eda776674bf6e7157f4a3d0b51a95652638b8eefe8ed948974c076c4bee62444",
	"f690424078d5f2ce4878c237e774d6cc46c729c5889c5b5e79408a23dd2e1660",
}

func (plugin) isFormer(_ Env, content []byte) bool {
	before, rest, _ := strings.Cut(string(content), configPrefix)
	_, after, _ := strings.Cut(rest, "\n")
	return slices.Contains(formerPlugins, fmt.Sprintf("%x", sha256.Sum256([]byte(before+configPrefix+"{};\n"+after))))
}

func (p plugin) add(env Env, content []byte) ([]byte, error) {
	if _, ours := p.config(content); !ours && !isBlank(content) {
		return nil, errors.New("it is a plugin that meshd did not write")
	}
	id, h := env.ownName(), named(p.harness)
	if env.Project == "" && h.path(env) == h.usualPath(env) {
		id = "meshd"
	}
	return p.text(env, id)
}

func (p plugin) text(env Env, id string) ([]byte, error) {
	config, err := json.Marshal(pluginConfig{env.Hook, env.Store, int(parkTimeout.Hours()), id, p.harness})
	if err != nil {
		return nil, fmt.Errorf("cannot encode the plugin's settings: %w", err)
	}
	return []byte(strings.Replace(sharedSource+"\n"+p.source, configPrefix+"{}", configPrefix+string(config), 1)), nil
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

// writePlugin makes the scratch folder a package that is the plugin, and returns its script.
func (r *oneRun) writePlugin() (string, error) {
	text, errText := r.harness.format.(plugin).text(r.env, r.env.ownName())
	_, errPackage := r.write("package.json", []byte(`{"name":"`+r.env.ownName()+`","type":"module","main":"index.js"}`))
	path, err := r.write("index.js", text)
	return path, errors.Join(errText, errPackage, err)
}
