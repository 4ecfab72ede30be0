package install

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
)

// Codex's entries must stay as they are from release to release. It trusts
// each by a hash of its text, and skips a changed one without a word.
func codex() harness {
	return harness{
		name:     "codex",
		variable: "CODEX_HOME", underHome: ".codex",
		projectDir: ".codex", file: "hooks.json",
		format: settings{
			harness:     "codex",
			preTool:     "PreToolUse",
			others:      []string{"SessionStart", "UserPromptSubmit", "PostToolUse", "Stop", "Interrupt", "SessionEnd"},
			unit:        time.Second,
			label:       "statusMessage",
			keepsPlaces: true,
		},
		steps: []string{
			"start codex and trust meshd's hooks when it asks, or under /hooks: until then it skips them without a word",
			"restart the Codex sessions that are running",
		},
		firesAtPrompt: true,
		examine:       examineCodex,
		hookRun:       hookCodexRun,
	}
}

// codexConfig is what matters here of config.toml and of requirements.toml.
type codexConfig struct {
	ManagedOnly bool `toml:"allow_managed_hooks_only"`
	Features    struct {
		Hooks      *bool `toml:"hooks"`
		CodexHooks *bool `toml:"codex_hooks"`
	} `toml:"features"`
	Hooks struct {
		State map[string]codexHookState `toml:"state"`
	} `toml:"hooks"`
	Projects map[string]struct {
		Trust string `toml:"trust_level"`
	} `toml:"projects"`
}

type codexHookState struct {
	TrustedHash string `toml:"trusted_hash"`
	Enabled     *bool  `toml:"enabled"`
}

func (in *inspection) readCodexConfig(path string) (config codexConfig) {
	content, err := read(path)
	if err == nil {
		err = toml.Unmarshal(bytes.TrimPrefix(content, []byte(byteOrderMark)), &config)
	}
	if err != nil {
		in.Obstacles = append(in.Obstacles, Problem{fmt.Sprintf("cannot read %s: %v", path, err), "correct that file"})
	}
	return config
}

func examineCodex(in *inspection) {
	in.checkCodexShape(in.document(dialect{}))

	userPath := in.userFile("config.toml")
	user := in.readCodexConfig(userPath)
	requirements := in.env.systemFiles("etc/codex/requirements.toml")
	var offIn string
	for _, path := range slices.Concat(in.env.systemFiles("etc/codex/config.toml"), []string{userPath},
		in.projectFiles(".codex/config.toml"), in.env.systemFiles("etc/codex/managed_config.toml"), requirements) {
		config := user
		if path != userPath {
			config = in.readCodexConfig(path)
		}
		if on := cmp.Or(config.Features.Hooks, config.Features.CodexHooks); on != nil && *on {
			offIn = ""
		} else if on != nil {
			offIn = path
		}
		if config.ManagedOnly && slices.Contains(requirements, path) {
			in.switchedOff("allow_managed_hooks_only", path)
		}
	}
	if offIn != "" {
		in.switchedOff("features.hooks", offIn)
	}

	for _, e := range in.entries {
		suffix := fmt.Sprintf(":%s:%d:%d", snakeCase(e.event), e.position[0], e.position[1])
		state := cmp.Or(user.Hooks.State[in.Path+suffix], user.Hooks.State[followLinks(in.Path)+suffix])
		if state.Enabled != nil && !*state.Enabled {
			in.switchedOff("enabled = false for "+e.event, userPath)
		}
		if state.TrustedHash != codexHash(e) {
			in.Untrusted = append(in.Untrusted, e.event)
		}
	}
	trusted := func(dir string) bool {
		return user.Projects[dir].Trust == "trusted" || user.Projects[resolved(dir)].Trust == "trusted"
	}
	if in.env.Project != "" && in.Path != in.userFile("hooks.json") && !slices.ContainsFunc(in.projectFolders(), trusted) {
		in.Doubts = append(in.Doubts, Problem{"Codex loads " + in.Path + " only once it trusts that project", "start codex there, and trust the folder"})
	}
}

// checkCodexShape notes the parts of a file that Codex rejects the whole file for.
func (in *inspection) checkCodexShape(doc *document) {
	for _, it := range items(&doc.root) {
		if it.name != "hooks" && it.name != "description" {
			in.ignored(fmt.Sprintf("line %d has the unknown key %q", doc.lineAt(it.start), it.name))
		}
	}
	for _, event := range items(member(&doc.root, "hooks")) {
		for _, group := range items(event.value) {
			for _, handler := range items(member(group.value, "hooks")) {
				if member(handler.value, "type") == nil {
					in.ignored(fmt.Sprintf(`the hook at line %d has no "type"`, doc.lineAt(handler.start)))
				}
			}
		}
	}
}

// codexHash returns the hash under which Codex trusts an entry: that of its
// JSON, with the keys in order and the defaults filled in.
func codexHash(e entry) string {
	type handler struct {
		Async         bool   `json:"async"`
		Command       string `json:"command"`
		StatusMessage string `json:"statusMessage,omitempty"`
		Timeout       int    `json:"timeout"`
		Type          string `json:"type"`
	}
	field := func(name string) string { return literal(member(e.handler(), name)) }
	h := handler{Async: field("async") == "true", Command: field("command"), StatusMessage: field("statusMessage"), Type: field("type")}
	h.Timeout, _ = strconv.Atoi(field("timeout"))
	if e.event == "SessionEnd" || e.event == "Interrupt" {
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
	}{snakeCase(e.event), []handler{h}, e.matcher})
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

// hookCodexRun gives the entries as settings of this run, and with them the trust in these alone.
// Codex's own flag for that would also trust whatever hooks a project brings.
func hookCodexRun(r *oneRun) error {
	content, err := r.harness.format.add(r.env, nil)
	if err != nil {
		return err
	}
	entries, err := r.harness.format.entries(r.env, content)
	var flags, trust []string
	for _, e := range entries {
		var members []string
		for _, m := range items(e.handler()) {
			members = append(members, m.name+"="+strings.TrimSpace(m.value.String())) // Its strings and numbers are TOML's too.
		}
		flags = append(flags, "-c", fmt.Sprintf("hooks.%s=[{hooks=[{%s}]}]", e.event, strings.Join(members, ",")))
		trust = append(trust, fmt.Sprintf(`"/<session-flags>/config.toml:%s:0:0"={trusted_hash=%q}`, snakeCase(e.event), codexHash(e)))
	}
	// Settings after a subcommand may replace those before it, so these go beside the user's last.
	at := r.first()
	for i, arg := range r.Args {
		if arg == "--" {
			break
		}
		if i >= r.first() && (strings.HasPrefix(arg, "-c") || arg == "--config" || strings.HasPrefix(arg, "--config=")) {
			at = i
		}
	}
	r.Args = slices.Insert(r.Args, at, append(flags, "-c", "hooks.state={"+strings.Join(trust, ",")+"}")...)
	return err
}
