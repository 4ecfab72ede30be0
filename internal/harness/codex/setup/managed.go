package setup

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"meshd/internal/harness/codex"
	"meshd/internal/install"
	"meshd/internal/install/jsonc"
)

const requirementsFile = "requirements.toml"

// managed has the entries in a file that needs no trust, and a requirement without which any user could switch hooks off.
func managed(lists install.Format) *install.Managed {
	return &install.Managed{
		Linux: "etc/codex", MacOS: "etc/codex", File: codex.HooksFile, Format: jsonOrTOML{lists},
		Companions: []install.Companion{{File: requirementsFile, Add: requireHooks, Remove: unrequireHooks}},
		Others:     []string{requirementsFile, configFile, "managed_config.toml"},
		Examine: func(in *install.Inspection) {
			if !strings.HasSuffix(in.Path, ".toml") {
				checkShape(in, in.Document(jsonc.Syntax{}))
			}
			in.Enforced = checkFeature(in, readConfig(in, in.UserFile(configFile)))
		},
	}
}

// jsonOrTOML also finds the entries that an administrator has written as tables.
type jsonOrTOML struct{ install.Format }

func (f jsonOrTOML) Entries(env install.Env, content []byte) ([]install.Entry, error) {
	var file struct {
		Hooks struct {
			PreToolUse, PostToolUse, PermissionRequest, SessionStart, SessionEnd, UserPromptSubmit, Stop, Interrupt []group `json:",omitempty"`
		} `json:"hooks"`
	}
	if toml.Unmarshal(withoutMark(content), &file) != nil {
		return f.Format.Entries(env, content)
	}
	asJSON, _ := json.Marshal(file) // Strings and flags cannot fail to encode.
	return f.Format.Entries(env, asJSON)
}

type group struct {
	Matcher string `json:"matcher"`
	Hooks   []struct {
		Command string `json:"command"`
		Async   bool   `json:"async"`
	} `json:"hooks"`
}

func withoutMark(content []byte) []byte {
	return bytes.TrimPrefix(content, []byte(jsonc.ByteOrderMark))
}

// ownLine ends each line that meshd adds to the requirements.
const ownLine = " # added by meshd"

// requireHooks leaves alone a value that the administrator has given.
func requireHooks(_ install.Env, content []byte) ([]byte, error) {
	isSet := func(text string) (bool, error) {
		var config settings
		err := toml.Unmarshal(withoutMark([]byte(text)), &config)
		if bad, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := bad.Position()
			err = fmt.Errorf("line %d: %w", line, err)
		}
		return err == nil && cmp.Or(config.Features.Hooks, config.Features.CodexHooks) != nil, err
	}
	text, newline := string(content), "\n"
	if set, err := isSet(text); set || err != nil {
		return content, err
	}
	if strings.Contains(text, "\r\n") {
		newline = "\r\n"
	}
	if len(withoutMark(content)) > 0 && !strings.HasSuffix(text, "\n") {
		text += newline
	}
	// The table may be missing, have a header, or be made of dotted keys. The parser says which edit fits.
	end := ownLine + newline
	edits := []string{text + "[features]" + end + "hooks = true" + end}
	for _, at := range regexp.MustCompile(`(?m)^\x{FEFF}?[ \t]*\[[ \t]*["']?features["']?[ \t]*\].*\n`).FindAllStringIndex(text, -1) {
		edits = append(edits, text[:at[1]]+"hooks = true"+end+text[at[1]:])
	}
	start := len(content) - len(withoutMark(content))
	for _, edit := range append(edits, text[:start]+"features.hooks = true"+end+text[start:]) {
		if set, _ := isSet(edit); set {
			return []byte(edit), nil
		}
	}
	return nil, errors.New(`meshd cannot add to its "features": put hooks = true there yourself`)
}

// unrequireHooks keeps the table's header if the administrator has since put keys under it.
func unrequireHooks(content []byte) ([]byte, error) {
	const end = ownLine + `[ \t]*(\r?\n|\z)`
	left := regexp.MustCompile(`(features\.)?hooks = true`+end).ReplaceAll(content, nil)
	var file struct {
		Features map[string]bool `toml:"features"`
	}
	if toml.Unmarshal(withoutMark(left), &file) == nil && len(file.Features) == 0 {
		left = regexp.MustCompile(`\[features\]`+end).ReplaceAll(left, nil)
	}
	switch {
	case len(left) == len(content):
		return content, nil
	case len(left) == 0:
		return nil, nil
	}
	return left, nil
}
