package droid

import (
	"strings"

	"github.com/tidwall/gjson"

	"meshd/internal/harness"
)

// summary returns the file beside a transcript that has the session's total, with its subagents'.
func summary(transcript string) string {
	if stem, ok := strings.CutSuffix(transcript, ".jsonl"); ok {
		return stem + ".settings.json"
	}
	return ""
}

// usage reads that file. Its input leaves out what was cached.
func usage(file gjson.Result) (harness.Usage, error) {
	counts := file.Get("inclusiveTokenUsage")
	if !counts.Exists() {
		return harness.Usage{}, nil
	}
	n, err := harness.SumTokens(counts, []string{"inputTokens", "outputTokens"}, "cacheReadTokens", "cacheCreationTokens")
	return harness.Usage{Total: n}, err
}
