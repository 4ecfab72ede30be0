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
	"strings"

	"meshd/internal/install/jsonc"
)

// sharedSource is how every plugin begins.
//
//go:embed plugin.js
var sharedSource string

// configPrefix starts the one line of the plugin that differs between machines.
const configPrefix = "const meshdConfig = "

// A PluginConfig is what that line holds.
type PluginConfig struct {
	Hook      string `json:"hook"`
	Store     string `json:"store"`
	ParkHours int    `json:"parkHours"`
	// ID tells it from the plugins of other stores, and Harness is the program that loads it.
	ID      string `json:"id"`
	Harness string `json:"harness"`
	From    string `json:"from,omitempty"`
}

// ManagedPluginID is that of an administrator's plugin, which is for every store.
const ManagedPluginID = "meshd-system"

// PluginPackage returns the package.json of a folder whose index.js is the plugin.
func PluginPackage(id string) []byte {
	return []byte(`{"name":"` + id + `","type":"module","main":"index.js"}` + "\n")
}

// Plugin is the format of the harnesses that load JavaScript: a file that is all one store's.
type Plugin struct {
	// Source follows the part that all plugins share.
	Source string
}

// OwnName is what the store's plugin is called where "meshd" may be taken.
func (env Env) OwnName() string { return fmt.Sprintf("meshd-%.4x", sha256.Sum256([]byte(env.Store))) }

// plugins returns the entries of every store's plugin, if the harness takes plugins.
func (h Setup) plugins(env Env) (all []Entry) {
	if _, ok := h.Format.(Plugin); !ok || env.isManaged() {
		return nil
	}
	dir := filepath.Dir(h.usualPath(env))
	files, _ := os.ReadDir(dir)
	for _, f := range files {
		if path := filepath.Join(dir, f.Name()); strings.HasPrefix(f.Name(), "meshd") && filepath.Ext(path) == ".js" {
			content, _ := Read(path)
			found, _ := h.Format.Entries(env, content)
			for _, e := range found {
				e.file = path
				all = append(all, e)
			}
		}
	}
	return all
}

func (Plugin) Required() []string { return []string{"plugin"} }

func (p Plugin) Add(h Setup, env Env, content []byte) ([]byte, error) {
	if _, ours := p.Config(content); !ours && !jsonc.IsBlank(content) {
		return nil, errors.New("it is a plugin that meshd did not write")
	}
	id := env.OwnName()
	if env.Project == "" && h.Path(env) == h.usualPath(env) {
		id = "meshd"
	}
	if env.isManaged() {
		id, env.Store = ManagedPluginID, ""
	}
	return p.text(h, env, id)
}

func (p Plugin) text(h Setup, env Env, id string) ([]byte, error) {
	config, err := json.Marshal(PluginConfig{env.Hook, env.Store, int(parkTimeout.Hours()), id, h.Name, env.from()})
	if err != nil {
		return nil, fmt.Errorf("cannot encode the plugin's settings: %w", err)
	}
	return []byte(strings.Replace(sharedSource+"\n"+p.Source, configPrefix+"{}", configPrefix+string(config), 1)), nil
}

func (p Plugin) Remove(_ Env, content []byte) ([]byte, error) {
	if _, ours := p.Config(content); ours {
		return nil, nil
	}
	return content, nil
}

func (p Plugin) Entries(_ Env, content []byte) ([]Entry, error) {
	config, ours := p.Config(content)
	if !ours {
		return nil, nil
	}
	return []Entry{{Invocation: Invocation{Program: config.Hook, Store: config.Store, From: config.From}, Event: "plugin"}}, nil
}

// Config returns what it can read. A plugin that a formatter has been over is
// still meshd's, and the next install mends it.
func (Plugin) Config(content []byte) (config PluginConfig, ours bool) {
	_, rest, ours := bytes.Cut(content, []byte(configPrefix))
	_ = json.NewDecoder(bytes.NewReader(rest)).Decode(&config)
	return config, ours
}

// WritePlugin makes the scratch folder a package that is the plugin, and returns its script.
func (r *OneRun) WritePlugin() (string, error) {
	text, errText := r.Setup.Format.(Plugin).text(r.Setup, r.Machine, r.Machine.OwnName())
	_, errPackage := r.Write("package.json", PluginPackage(r.Machine.OwnName()))
	path, err := r.Write("index.js", text)
	return path, errors.Join(errText, errPackage, err)
}
