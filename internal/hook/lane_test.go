package hook_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"meshd/steer"
)

// A lane's history is gone through for each line that waits.
func BenchmarkStartAfter2000RunsWith60Tells(b *testing.B) {
	m := newDesk(b)
	start := func(id int) { m.Hook(fmt.Sprintf(`{"event":"start","session":"s%d","lane":"ci"}`, id), "generic") }
	for id := range 2000 {
		start(id)
	}
	m.Steer(slices.Repeat([]steer.Order{{Kind: steer.Tell, Text: "hello", To: steer.Address{Lane: "ci"}}}, 60)...)
	for id := 2000; b.Loop(); id++ {
		start(id)
	}
}

func BenchmarkA60KBScriptUnder499Vetoes(b *testing.B) {
	m := newDesk(b)
	m.Steer(slices.Repeat([]steer.Order{{Kind: steer.Veto, Text: "no", Commands: []string{"git push*"}}}, 499)...)
	input := fmt.Sprintf(`{"event":"pre-tool","session":"s","command":%q}`, strings.Repeat("git log push\n", 4700))
	for b.Loop() {
		m.Hook(input, "generic")
	}
}
