package setup

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"meshd/internal/harness/claude"
	"meshd/internal/harness/kimi"
	"meshd/internal/install"
	"meshd/internal/install/jsonc"
)

// tables is Kimi Code's format: [[hooks]] tables in TOML, which are edited by splicing.
type tables struct{}

// held is the event at which a stop holds the turn.
const held = "Stop"

// A table is a hook and its place, from the start of its header's line to the end of its last key's.
type table struct {
	hook
	start, end int
	unknownKey string
}

func parseTables(content []byte) (found []table, err error) {
	body := bytes.TrimPrefix(content, []byte(jsonc.ByteOrderMark))
	var config struct {
		Hooks []hook `toml:"hooks"`
	}
	if err := toml.Unmarshal(body, &config); err != nil {
		if bad, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := bad.Position()
			return nil, fmt.Errorf("line %d: %w", line, err)
		}
		return nil, err
	}
	var p unstable.Parser
	inHook, offset := false, len(content)-len(body)
	for p.Reset(body); p.NextExpression(); {
		e := p.Expression()
		key := e.Key()
		key.Next()
		name, at := string(key.Node().Data), offset+int(key.Node().Raw.Offset)
		switch {
		case e.Kind != unstable.KeyValue:
			inHook = e.Kind == unstable.ArrayTable && name == "hooks" && key.IsLast() && len(found) < len(config.Hooks)
			if inHook {
				start := max(offset, bytes.LastIndexByte(content[:at], '\n')+1)
				found = append(found, table{hook: config.Hooks[len(found)], start: start, end: endOfLine(content, at)})
			}
		case inHook:
			t := &found[len(found)-1]
			t.end = endOfLine(content, max(at, offset+int(e.Raw.Offset+e.Raw.Length)))
			if !slices.Contains([]string{"event", "matcher", "command", "timeout"}, name) {
				t.unknownKey = name
			}
		}
	}
	return found, nil
}

func endOfLine(content []byte, at int) int {
	if i := bytes.IndexByte(content[at:], '\n'); i >= 0 {
		return at + i + 1
	}
	return len(content)
}

func (tables) Required() []string {
	return []string{"PreToolUse", "SessionStart", "UserPromptSubmit", "PostToolUse", "PostToolUseFailure", "Stop", "StopFailure", "Interrupt", "SessionEnd"}
}

// Entries gives each the start and the end of its table as its position.
func (tables) Entries(env install.Env, content []byte) (all []install.Entry, err error) {
	found, err := parseTables(content)
	for _, t := range found {
		if call, ok := env.ParseCommandLine(t.Command); ok {
			timeout := time.Duration(t.Timeout) * time.Second
			// Kimi Code would run the tool before the hook had refused it.
			hasty := t.Event == "PreToolUse" && timeout != kimi.LongestHold
			narrowed := !slices.Contains([]string{"", ".*"}, t.Matcher) || hasty
			all = append(all, install.Entry{Invocation: call, Event: t.Event, Narrowed: narrowed, Timeout: timeout, Position: [2]int{t.start, t.end}})
		}
	}
	return all, err
}

func (f tables) Add(_ install.Setup, env install.Env, content []byte) ([]byte, error) {
	all, err := f.Entries(env, content)
	if err != nil {
		return nil, err
	}
	ours := env.Ours(all)
	var missing []string
	current := true
	for _, event := range append(f.Required(), claude.DialogEvent, kimi.AnswerEvent) { // A pause holds without the last two.
		wraps := func(e install.Entry) bool { return e.Event == event && e.Inner != "" }
		isSound := func(e install.Entry) bool {
			return e.Event == event && !e.Narrowed && e.Program == env.Hook && e.Store == env.Store && (e.Timeout == kimi.LongestHold || event != held)
		}
		if !slices.ContainsFunc(ours, wraps) {
			missing, current = append(missing, event), current && slices.ContainsFunc(ours, isSound)
		}
	}
	if current {
		return content, nil
	}
	text, newline := string(cutTables(content, ours)), "\n"
	if strings.Contains(text, "\r\n") {
		newline = "\r\n"
	}
	// An empty list, as Kimi's earlier CLI wrote one, cannot have tables added.
	text = regexp.MustCompile(`(?m)^hooks[ \t]*=[ \t]*\[[ \t]*\][ \t]*(\r?\n|\z)`).ReplaceAllString(text, "")
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += newline
	}
	for _, event := range missing {
		lines := []string{"", "[[hooks]]", "event = " + jsonc.String(event), "command = " + jsonc.String(env.CommandLine(0, kimi.Name))}
		if event == "PreToolUse" || event == held {
			lines = append(lines[:3], "command = "+jsonc.String(env.CommandLine(kimi.LongestHold, kimi.Name)), fmt.Sprintf("timeout = %.0f", kimi.LongestHold.Seconds()))
		}
		text += strings.Join(lines, newline) + newline
	}
	if _, err := parseTables([]byte(text)); err != nil {
		return nil, errors.New(`"hooks" should be written as [[hooks]] tables`)
	}
	return []byte(text), nil
}

func (f tables) Remove(env install.Env, content []byte) ([]byte, error) {
	all, err := f.Entries(env, content)
	left := cutTables(content, env.Ours(all))
	if len(left) == 0 && len(content) > 0 {
		return nil, err
	}
	return left, err
}

// cutTables removes entries, each with the blank line before it. It leaves one that wraps a command of the user's.
func cutTables(content []byte, entries []install.Entry) []byte {
	for _, e := range slices.Backward(entries) {
		if e.Inner != "" {
			continue
		}
		before := content[:e.Position[0]]
		for _, blank := range []string{"\r\n", "\n"} {
			if rest, ok := bytes.CutSuffix(before, []byte(blank)); ok && (len(rest) == 0 || rest[len(rest)-1] == '\n') {
				before = rest
				break
			}
		}
		content = append(append([]byte{}, before...), content[e.Position[1]:]...)
	}
	return content
}
