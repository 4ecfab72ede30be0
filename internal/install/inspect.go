package install

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/pelletier/go-toml/v2"
	"github.com/tailscale/hujson"
)

// A Status is what a harness's files say of meshd's hook. They cannot say
// that it fires.
type Status struct {
	Harness string
	Path    string
	// Installed is set if the file has any entry of meshd's.
	Installed bool
	// Current is set if Install would change nothing.
	Current bool
	// Missing are the events that have no entry, of a hook that is installed.
	Missing []string
	// Programs and Stores are the distinct ones that the entries point at. An
	// entry without --store has the store "".
	Programs, Stores []string
	// Disabled names each setting, with its file, that switches the hook off.
	Disabled []string
	// Untrusted are the events that Codex has no record of trust for. A record
	// that an edit has made stale looks like a good one.
	Untrusted []string
	// FirstStep is what the user has to do before an installed hook fires.
	FirstStep string
}

// Inspect reads a harness's settings.
func (env Env) Inspect(name string) (Status, error) {
	h, p, err := env.open(name)
	if err != nil {
		return Status{}, err
	}
	s := Status{Harness: name, Path: p.Path, FirstStep: h.steps[0]}
	entries, err := h.format.entries(env, p.Old)
	if err != nil {
		return s, unusable(p.Path, err)
	}
	if s.Installed = len(entries) > 0; !s.Installed {
		return s, nil
	}
	wanted, err := h.format.add(env, p.Old)
	if err != nil {
		return s, unusable(p.Path, err)
	}
	s.Current = same(wanted, p.Old)
	s.Missing = slices.DeleteFunc(h.format.events(), func(event string) bool {
		return slices.ContainsFunc(entries, func(e entry) bool { return e.event == event && !e.narrowed })
	})
	for _, e := range entries {
		s.Programs, s.Stores = append(s.Programs, e.program), append(s.Stores, e.store)
	}
	slices.Sort(s.Programs)
	slices.Sort(s.Stores)
	s.Programs, s.Stores = slices.Compact(s.Programs), slices.Compact(s.Stores)
	if name == "codex" {
		err = s.readCodexConfig(filepath.Join(h.configDir(env), "config.toml"), entries)
		return s, err
	}
	for _, path := range h.switchFiles(env) {
		s.Disabled = append(s.Disabled, switchedOff(path)...)
	}
	return s, nil
}

// switchFiles lists the JSON files in which hooks can be switched off.
func (h harness) switchFiles(env Env) []string {
	user := h.configDir(env)
	files := []string{h.path(env), filepath.Join(user, "settings.json")}
	var system []string
	switch h.name {
	case "claude":
		system = []string{"etc/claude-code/managed-settings.json", "Library/Application Support/ClaudeCode/managed-settings.json"}
		if env.Project != "" {
			files = append(files, filepath.Join(env.Project, h.projectDir, "settings.local.json"))
		}
	case "gemini":
		system = []string{"etc/gemini-cli/settings.json", "Library/Application Support/GeminiCli/settings.json"}
	case "copilot":
		files = append(files, filepath.Join(user, "config.json"))
	default:
		return nil
	}
	for _, path := range system {
		if env.Root != "" {
			files = append(files, filepath.Join(env.Root, path))
		}
	}
	return slices.Compact(files)
}

// switchedOff finds nothing in a file that cannot be read, as the harness would.
func switchedOff(path string) []string {
	content, _ := read(path)
	d, err := parseDocument(string(content))
	if err != nil {
		return nil
	}
	var found []string
	note := func(off bool, setting string) {
		if off {
			found = append(found, setting+" in "+path)
		}
	}
	namesMeshd := func(list *hujson.Value) bool { return slices.Contains(literals(list), "meshd") }
	gemini := member(&d.root, "hooksConfig")
	note(literal(member(&d.root, "disableAllHooks")) == "true", "disableAllHooks")
	note(literal(member(&d.root, "allowManagedHooksOnly")) == "true" && filepath.Base(path) == "managed-settings.json", "allowManagedHooksOnly")
	note(literal(member(gemini, "enabled")) == "false", "hooksConfig.enabled")
	note(namesMeshd(member(gemini, "disabled")), "hooksConfig.disabled")
	return found
}

type codexConfig struct {
	Features struct {
		Hooks *bool `toml:"hooks"`
	} `toml:"features"`
	Hooks struct {
		State map[string]struct {
			TrustedHash string `toml:"trusted_hash"`
		} `toml:"state"`
	} `toml:"hooks"`
}

func (s *Status) readCodexConfig(path string, entries []entry) error {
	content, err := read(path)
	if err != nil {
		return err
	}
	var config codexConfig
	if err := toml.Unmarshal([]byte(strings.TrimPrefix(string(content), byteOrderMark)), &config); err != nil {
		return fmt.Errorf("cannot read %s: %w", path, err)
	}
	if on := config.Features.Hooks; on != nil && !*on {
		s.Disabled = append(s.Disabled, "features.hooks in "+path)
	}
	for _, e := range entries {
		suffix := fmt.Sprintf(":%s:%d:%d", snakeCase(e.event), e.position[0], e.position[1])
		if config.Hooks.State[s.Path+suffix].TrustedHash == "" && config.Hooks.State[followLinks(s.Path)+suffix].TrustedHash == "" {
			s.Untrusted = append(s.Untrusted, e.event)
		}
	}
	return nil
}

func snakeCase(name string) string {
	var b strings.Builder
	for i, r := range name {
		if i > 0 && unicode.IsUpper(r) {
			b.WriteByte('_')
		}
		b.WriteRune(unicode.ToLower(r))
	}
	return b.String()
}
