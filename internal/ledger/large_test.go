package ledger_test

import (
	"bytes"
	"strings"
	"testing"

	"meshd/internal/line"
	"meshd/internal/store"
	"meshd/membership"
	"meshd/steer"
)

// Past its first megabytes, a log leaves the other members' lines on disk.
func TestALargeLogGivesBackEachLineAsItWasSigned(t *testing.T) {
	ana, ben, cy := acme(t)
	long := steer.Order{Kind: steer.Tell, Text: strings.Repeat("a", steer.MaxText)}
	bens, anas := ben.flood(100, long), ana.flood(900, long)
	cy.hear(bens...)
	cy.hear(anas...)
	check := func(when string, lines []*line.Held) {
		t.Helper()
		if last := cy.Line(lines[len(lines)-1].Hash); last == nil || last.Raw != nil {
			t.Fatalf("%s: the last line is not left on disk", when)
		}
		for i, h := range lines {
			if !bytes.Equal(cy.Raw(h.Hash), h.Raw) {
				t.Fatalf("%s: line %d reads back as %.100q", when, i, cy.Raw(h.Hash))
			}
		}
	}
	check("as it came", anas)
	cy.Restart()
	check("after a restart", anas)

	cy.WriteFile(store.Log, strings.ReplaceAll(cy.ReadFile(store.Log), "\n", " \r\n\n\t"))
	must(t, cy.Refresh())
	check("after an editor saved it", anas)

	ana.set("ben", membership.Revoked)
	cy.learn(ana)
	cy.wait(0)
	cy.wantLogged(len(anas))
	check("after a compaction", anas)
}
