package codex

import (
	"cmp"

	"github.com/tidwall/gjson"

	"meshd/internal/harness"
)

func metering() harness.Metering {
	return harness.Metering{Read: usage, Marker: `"token_usage_record"`}
}

// usage reads a response's record. Its input includes what was cached, and its output the reasoning.
func usage(line gjson.Result) (harness.Usage, error) {
	if line.Get("type").Str != "token_usage_record" {
		return harness.Usage{}, nil
	}
	record, counts := line.Get("payload"), []string{"input_tokens", "output_tokens"}
	n, err := harness.SumTokens(record.Get("usage"), counts)
	total, noTotal := harness.SumTokens(record.Get("thread_token_usage"), counts)
	return harness.Usage{ID: record.Get("response_id").Str, At: harness.Timestamp(line), Tokens: n, Total: total}, cmp.Or(err, noTotal)
}
