package gemini

import (
	"path/filepath"

	"github.com/tidwall/gjson"

	"meshd/internal/harness"
)

func metering() harness.Metering {
	return harness.Metering{Read: usage, Marker: `"tokens"`, Subagents: func(transcript, session string) string {
		return filepath.Join(filepath.Dir(transcript), session)
	}}
}

// usage reads a response, which is written again whenever it changes, and at first may have no
// count. Its input includes what was cached, and its output leaves out the reasoning.
func usage(line gjson.Result) (harness.Usage, error) {
	tokens, id := line.Get("tokens"), line.Get("id").Str
	if line.Get("type").Str != "gemini" || tokens.Type == gjson.Null {
		return harness.Usage{}, nil
	}
	n, err := harness.SumTokens(tokens, []string{"input", "output"}, "thoughts", "tool")
	if id == "" {
		err = harness.ErrUsage
	}
	return harness.Usage{ID: id, At: harness.Timestamp(line), Tokens: n}, err
}
