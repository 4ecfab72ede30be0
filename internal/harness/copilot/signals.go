package copilot

import (
	"github.com/tidwall/gjson"

	"meshd/internal/harness"
)

func metering() harness.Metering {
	return harness.Metering{Read: usage, Marker: `"session.usage_record"`}
}

// usage reads a response's record, which for a subagent is in its session's file too. Its input includes what was cached.
func usage(line gjson.Result) (harness.Usage, error) {
	if line.Get("type").Str != "session.usage_record" {
		return harness.Usage{}, nil
	}
	id := line.Get("id").Str
	n, err := harness.SumTokens(line.Get("data.usage"), []string{"inputTokens", "outputTokens"})
	if id == "" {
		err = harness.ErrUsage
	}
	return harness.Usage{ID: id, At: harness.Timestamp(line), Tokens: n}, err
}
