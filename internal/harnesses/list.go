// Package harnesses lists the harnesses that meshd knows, and answers the
// questions that take the whole list: which one has called the hook, and which
// one a process is. Package setups lists how each is installed.
package harnesses

import (
	"sync"

	"meshd/internal/harness"
	"meshd/internal/harness/claude"
	"meshd/internal/harness/codex"
	"meshd/internal/harness/copilot"
	"meshd/internal/harness/cursor"
	"meshd/internal/harness/droid"
	"meshd/internal/harness/gemini"
	"meshd/internal/harness/goose"
	"meshd/internal/harness/kilo"
	"meshd/internal/harness/kimi"
	"meshd/internal/harness/opencode"
	"meshd/internal/harness/pi"
	"meshd/internal/harness/qwen"
	"meshd/internal/harness/vscode"
)

// all has a line for each harness. It is made on demand so that the hook does no work at start-up.
//
// A fork comes before its original, whose variables it sets too. The editors come last.
var all = sync.OnceValue(func() []harness.Program {
	list := [...]func() harness.Program{
		claude.Program,
		codex.Program,
		qwen.Program,
		gemini.Program,
		copilot.Program,
		kilo.Program,
		opencode.Program,
		pi.Program,
		goose.Program,
		droid.Program,
		kimi.Program,
		vscode.Program,
		cursor.Program,
	}
	// One at a time, since all at once would make the hook's stack grow.
	programs := make([]harness.Program, len(list))
	for i, program := range list {
		programs[i] = program()
	}
	return programs
})
