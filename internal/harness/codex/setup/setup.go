// Package setup says how the hook is installed in Codex, and what keeps it from running there.
//
// The hook can be switched off by an entry that is not trusted, or has changed or moved since; enabled
// = false; features.hooks; requirements.toml; or a hooks.json that it rejects. A store that leaves
// puts an empty group in its place, so that the entries after it stay trusted. One run is hooked by -c
// hooks.…, with trust for these entries alone.
package setup

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/pelletier/go-toml/v2"

	"meshd/internal/harness/claude"
	"meshd/internal/harness/codex"
	"meshd/internal/install"
	"meshd/internal/install/jsonc"
)

// New returns the harness's setup.
//
// Codex's entries must stay as they are from release to release. It trusts
// each by a hash of its text, and skips a changed one without a word.
func New() install.Setup {
	h := install.Setup{
		Program: codex.Program(),
		File:    codex.HooksFile,
		Format: install.HookLists{
			PreTool:     "PreToolUse",
			Others:      []string{"SessionStart", "UserPromptSubmit", "PostToolUse", "Stop", "Interrupt", "SessionEnd"},
			Dialog:      claude.DialogEvent,
			Unit:        time.Second,
			Label:       "statusMessage",
			KeepsPlaces: true,
		},
		Steps: []string{
			"start codex and trust meshd's hooks when it asks, or under /hooks: until then it skips them without a word",
			"restart the Codex sessions that are running",
		},
		FiresAtPrompt: true,
		TrustFile:     configFile, TrustFlag: "--dangerously-bypass-hook-trust",
		Examine: examine,
		HookRun: hookRun,
	}
	h.Managed = managed(h.Format)
	return h
}

const configFile = "config.toml"

// settings is what matters here of config.toml and of requirements.toml.
type settings struct {
	ManagedOnly bool `toml:"allow_managed_hooks_only"`
	Features    struct {
		Hooks      *bool `toml:"hooks"`
		CodexHooks *bool `toml:"codex_hooks"`
	} `toml:"features"`
	Hooks struct {
		State map[string]hookState `toml:"state"`
	} `toml:"hooks"`
	Projects map[string]struct {
		Trust string `toml:"trust_level"`
	} `toml:"projects"`
}

type hookState struct {
	TrustedHash string `toml:"trusted_hash"`
	Enabled     *bool  `toml:"enabled"`
}

func readConfig(in *install.Inspection, path string) (config settings) {
	content, err := in.Env.Read(path)
	if err == nil {
		err = toml.Unmarshal(withoutMark(content), &config)
	}
	if err != nil {
		in.Obstacles = append(in.Obstacles, install.Problem{Text: fmt.Sprintf("cannot read %s: %v", path, err), Mend: "correct that file"})
	}
	return config
}

// checkFeature notes a setting that switches all hooks off, and reports whether the administrator requires them.
func checkFeature(in *install.Inspection, user settings) (required bool) {
	userPath, requirements := in.UserFile(configFile), in.Env.SystemFiles("etc/codex/"+requirementsFile)
	var offIn string
	for _, path := range slices.Concat(in.Env.SystemFiles("etc/codex/config.toml"), []string{userPath},
		in.ProjectFiles(".codex/config.toml"), in.Env.SystemFiles("etc/codex/managed_config.toml"), requirements) {
		config := user
		if path != userPath {
			config = readConfig(in, path)
		}
		if on := cmp.Or(config.Features.Hooks, config.Features.CodexHooks); on != nil && *on {
			offIn, required = "", slices.Contains(requirements, path)
		} else if on != nil {
			offIn = path
		}
		if config.ManagedOnly && !in.Managed && slices.Contains(requirements, path) {
			in.SwitchedOff("allow_managed_hooks_only", path)
		}
	}
	if offIn != "" {
		in.SwitchedOff("features.hooks", offIn)
	}
	return required
}

func examine(in *install.Inspection) {
	checkShape(in, in.Document(jsonc.Syntax{}))
	userPath := in.UserFile(configFile)
	user := readConfig(in, userPath)
	checkFeature(in, user)

	for _, e := range in.Entries {
		suffix := fmt.Sprintf(":%s:%d:%d", snakeCase(e.Event), e.Position[0], e.Position[1])
		state := cmp.Or(user.Hooks.State[in.Path+suffix], user.Hooks.State[install.FollowLinks(in.Path)+suffix])
		if state.Enabled != nil && !*state.Enabled {
			in.SwitchedOff("enabled = false for "+e.Event, userPath)
		}
		if state.TrustedHash != trustHash(e) {
			in.Untrusted = append(in.Untrusted, e.Event)
		}
	}
	trusted := func(dir string) bool {
		return user.Projects[dir].Trust == "trusted" || user.Projects[install.Resolved(dir)].Trust == "trusted"
	}
	if in.Env.Project != "" && in.Path != in.UserFile(codex.HooksFile) && !slices.ContainsFunc(in.ProjectFolders(), trusted) {
		in.Doubts = append(in.Doubts, install.Problem{Text: "Codex loads " + in.Path + " only once it trusts that project", Mend: "start codex there, and trust the folder"})
	}
}

// checkShape notes the parts of a file that Codex rejects the whole file for.
func checkShape(in *install.Inspection, doc *jsonc.Document) {
	for _, it := range jsonc.Items(&doc.Root) {
		if it.Name != "hooks" && it.Name != "description" {
			in.Ignored(fmt.Sprintf("line %d has the unknown key %q", doc.LineAt(it.Start), it.Name))
		}
	}
	for _, event := range jsonc.Items(jsonc.Member(&doc.Root, "hooks")) {
		for _, group := range jsonc.Items(event.Value) {
			for _, handler := range jsonc.Items(jsonc.Member(group.Value, "hooks")) {
				if jsonc.Member(handler.Value, "type") == nil {
					in.Ignored(fmt.Sprintf(`the hook at line %d has no "type"`, doc.LineAt(handler.Start)))
				}
			}
		}
	}
}

// trustHash returns the hash under which Codex trusts an entry: that of its
// JSON, with the keys in order and the defaults filled in.
func trustHash(e install.Entry) string {
	type handler struct {
		Async         bool   `json:"async"`
		Command       string `json:"command"`
		StatusMessage string `json:"statusMessage,omitempty"`
		Timeout       int    `json:"timeout"`
		Type          string `json:"type"`
	}
	field := func(name string) string { return jsonc.Literal(jsonc.Member(e.Handler(), name)) }
	h := handler{Async: field("async") == "true", Command: field("command"), StatusMessage: field("statusMessage"), Type: field("type")}
	h.Timeout, _ = strconv.Atoi(field("timeout"))
	if e.Event == "SessionEnd" || e.Event == "Interrupt" {
		h.Timeout = min(cmp.Or(h.Timeout, 1), 3)
	} else {
		h.Timeout = cmp.Or(h.Timeout, 600)
	}
	var text bytes.Buffer
	enc := json.NewEncoder(&text)
	enc.SetEscapeHTML(false)
	_ = enc.Encode(struct { // Strings and numbers always encode.
		Event   string    `json:"event_name"`
		Hooks   []handler `json:"hooks"`
		Matcher string    `json:"matcher,omitempty"`
	}{snakeCase(e.Event), []handler{h}, e.Matcher})
	return fmt.Sprintf("sha256:%x", sha256.Sum256(bytes.TrimSpace(text.Bytes())))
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

// hookRun gives the entries as settings of this run, and with them the trust in these alone.
// Codex's own flag for that would also trust whatever hooks a project brings.
func hookRun(r *install.OneRun) error {
	content, err := r.Setup.Add(r.Machine, nil)
	if err != nil {
		return err
	}
	entries, err := r.Setup.Format.Entries(r.Machine, content)
	var flags, trust []string
	for _, e := range entries {
		var members []string
		for _, m := range jsonc.Items(e.Handler()) {
			members = append(members, m.Name+"="+strings.TrimSpace(m.Value.String())) // Its strings and numbers are TOML's too.
		}
		flags = append(flags, "-c", fmt.Sprintf("hooks.%s=[{hooks=[{%s}]}]", e.Event, strings.Join(members, ",")))
		trust = append(trust, fmt.Sprintf(`"/<session-flags>/config.toml:%s:0:0"={trusted_hash=%q}`, snakeCase(e.Event), trustHash(e)))
	}
	// Settings after a subcommand may replace those before it, so these go beside the user's last.
	at := r.First()
	for i, arg := range r.Args {
		if arg == "--" {
			break
		}
		if i >= r.First() && (strings.HasPrefix(arg, "-c") || arg == "--config" || strings.HasPrefix(arg, "--config=")) {
			at = i
		}
	}
	r.Args = slices.Insert(r.Args, at, append(flags, "-c", "hooks.state={"+strings.Join(trust, ",")+"}")...)
	return err
}
