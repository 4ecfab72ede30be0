package claude

import (
	"path/filepath"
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
