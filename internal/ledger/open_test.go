package ledger_test

import (
	"strings"
	"testing"

	"meshd/internal/ledger"
	"meshd/steer"
)

// Every command opens the store before it sends, so this is what a busy day adds to a pause.
func BenchmarkOpenAFullLog(b *testing.B) {
	ana, _, _ := acme(b)
	ana.flood(ledger.OtherQuota, steer.Order{Kind: steer.Tell, Text: strings.Repeat("check the retry logic ", 4)})
	ana.flood(ledger.SteerQuota, steer.Order{Kind: steer.Pause, Text: "migration running"})
	b.ReportAllocs()
	for b.Loop() {
		ana.Restart()
	}
}
