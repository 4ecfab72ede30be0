// Package setups lists how the hook is installed in each harness. It is apart
// from package harnesses so that the hook does not link it.
package setups

import (
	claude "meshd/internal/harness/claude/setup"
	codex "meshd/internal/harness/codex/setup"
	copilot "meshd/internal/harness/copilot/setup"
	droid "meshd/internal/harness/droid/setup"
	gemini "meshd/internal/harness/gemini/setup"
	goose "meshd/internal/harness/goose/setup"
	kilo "meshd/internal/harness/kilo/setup"
	kimi "meshd/internal/harness/kimi/setup"
	opencode "meshd/internal/harness/opencode/setup"
	pi "meshd/internal/harness/pi/setup"
	qwen "meshd/internal/harness/qwen/setup"
	"meshd/internal/install"
)

// All has a line for each harness that meshd can be installed into, in the order in which commands show them.
func All() []install.Setup {
	return []install.Setup{
		claude.New(),
		codex.New(),
		gemini.New(),
		copilot.New(),
		opencode.New(),
		pi.New(),
		kilo.New(),
		qwen.New(),
		kimi.New(),
		droid.New(),
		goose.New(),
	}
}
