package install

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// tables is Kimi Code's format: [[hooks]] tables in TOML, which are edited by splicing.
type tables struct {
	// held is the event at which a stop holds the turn, if any.
	held string
}

// A table is a hook and its place, from the start of its header's line to the end of its last key's.
type table struct {
	kimiHook
	start, end int
	unknownKey string
}

func parseTables(content []byte) (found []table, err error) {
	body := bytes.TrimPrefix(content, []byte(byteOrderMark))
	var config struct {
		Hooks []kimiHook `toml:"hooks"`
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
				found = append(found, table{kimiHook: config.Hooks[len(found)], start: start, end: endOfLine(content, at)})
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

func (tables) required() []string {
	return []string{"PreToolUse", "SessionStart", "UserPromptSubmit", "PostToolUse", "PostToolUseFailure", "Stop", "StopFailure", "Interrupt", "SessionEnd"}
}

func (tables) isFormer(env Env, content []byte) bool { return wouldKeep(tables{}, env, content) }

// entries gives each the start and the end of its table as its position.
func (tables) entries(env Env, content []byte) (all []entry, err error) {
	found, err := parseTables(content)
	for _, t := range found {
		if call, ok := env.parseCommandLine(t.Command); ok {
			patient := t.Timeout == int(kimiPatience.Seconds())
			// Kimi Code would run the tool before the hook had refused it.
			hasty := t.Event == "PreToolUse" && !patient
			narrowed := !slices.Contains([]string{"", ".*"}, t.Matcher) || hasty
			all = append(all, entry{invocation: call, event: t.Event, narrowed: narrowed, patient: patient, position: [2]int{t.start, t.end}})
		}
	}
	return all, err
}

func (f tables) add(env Env, content []byte) ([]byte, error) {
	all, err := f.entries(env, content)
	if err != nil {
		return nil, err
	}
	ours := env.ours(all)
	var missing []string
	current := true
	for _, event := range f.required() {
		wraps := func(e entry) bool { return e.event == event && e.inner != "" }
		isSound := func(e entry) bool {
			return e.event == event && !e.narrowed && e.program == env.Hook && e.store == env.Store && (e.patient || event != f.held)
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
		lines := []string{"", "[[hooks]]", "event = " + jsonString(event), "command = " + jsonString(env.commandLine(0, "kimi"))}
		if event == "PreToolUse" || event == f.held {
			lines = append(lines[:3], "command = "+jsonString(env.commandLine(kimiPatience, "kimi")), fmt.Sprintf("timeout = %.0f", kimiPatience.Seconds()))
		}
		text += strings.Join(lines, newline) + newline
	}
	if _, err := parseTables([]byte(text)); err != nil {
		return nil, errors.New(`"hooks" should be written as [[hooks]] tables`)
	}
	return []byte(text), nil
}

func (f tables) remove(env Env, content []byte) ([]byte, error) {
	all, err := f.entries(env, content)
	left := cutTables(content, env.ours(all))
	if len(left) == 0 && len(content) > 0 {
		return nil, err
	}
	return left, err
}

// cutTables removes entries, each with the blank line before it. It leaves one that wraps a command of the user's.
func cutTables(content []byte, entries []entry) []byte {
	for _, e := range slices.Backward(entries) {
		if e.inner != "" {
			continue
		}
		before := content[:e.position[0]]
		for _, blank := range []string{"\r\n", "\n"} {
			if rest, ok := bytes.CutSuffix(before, []byte(blank)); ok && (len(rest) == 0 || rest[len(rest)-1] == '\n') {
				before = rest
				break
			}
		}
		content = append(append([]byte{}, before...), content[e.position[1]:]...)
	}
	return content
}
