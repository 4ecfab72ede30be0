package claude

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"meshd/internal/harness"
)

func metering() harness.Metering {
	return harness.Metering{Read: usage, Marker: `"assistant"`, Subagents: func(transcript, _ string) string {
		return filepath.Join(strings.TrimSuffix(transcript, ".jsonl"), "subagents")
	}}
}

// usage reads a line that has one block of a response. Its input leaves out what was cached.
func usage(line gjson.Result) (harness.Usage, error) {
	if line.Get("type").Str != "assistant" {
		return harness.Usage{}, nil
	}
	message := line.Get("message")
	id := message.Get("id").Str
	n, err := harness.SumTokens(message.Get("usage"), []string{"input_tokens", "output_tokens"}, "cache_read_input_tokens", "cache_creation_input_tokens")
	if id == "" {
		err = harness.ErrUsage
	}
	return harness.Usage{ID: id, At: harness.Timestamp(line), Tokens: n}, err
}

// DialogEvent fires when a dialog opens. A hook that prints nothing leaves the answer to the person.
const DialogEvent = "PermissionRequest"

func signs() harness.Signs { return harness.Signs{Status: status, Trace: trace, ByCommand: true} }

// status reads the file in which Claude Code lists a running session for "claude agents".
func status(folder, session string, pid int, search bool) (need harness.Need, known bool) {
	paths := []string{statusFile(folder, pid)}
	if search {
		others, _ := os.ReadDir(filepath.Dir(paths[0]))
		for _, other := range others {
			if other.Type().IsRegular() && strings.HasSuffix(other.Name(), ".json") {
				paths = append(paths, filepath.Join(filepath.Dir(paths[0]), other.Name()))
			}
		}
	}
	for _, path := range paths {
		data, _ := os.ReadFile(path)
		file := gjson.ParseBytes(data)
		if file.Get("sessionId").Str != session {
			continue
		}
		need.Since = file.Get("statusUpdatedAt").Int()
		switch state, reason := file.Get("status").Str, file.Get("waitingFor").Str; {
		case state != "waiting":
			return harness.Need{}, state != ""
		case reason == "dialog open": // Its person has opened a menu.
			return harness.Need{}, true
		case reason == "input needed":
			need.What = harness.NeedsQuestion
		default:
			need.What = harness.NeedsApproval
		}
		return need, true
	}
	return harness.Need{}, false
}

func statusFile(folder string, pid int) string {
	return filepath.Join(folder, "sessions", strconv.Itoa(pid)+".json")
}

// trace is for a session that has no such file. A call's result is a line of the user's, and so is Escape.
func trace(line gjson.Result) harness.Trace {
	kind := line.Get("type").Str
	return harness.Trace{Moved: kind == "user" || kind == "call-started"}
}
