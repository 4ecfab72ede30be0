package harnesses

import (
	"strings"
	"testing"

	"meshd/internal/harness"
)

func TestIdentify(t *testing.T) {
	for line, want := range map[string]harness.Role{
		"claude":                         harness.Front,
		"/opt/claude.exe --bare -p help": harness.Front,
		"node --max-old-space-size=8 /usr/bin/gemini --yolo": harness.Front,
		"/bin/sh /tmp/bin/codex exec fix":                    harness.Front,
		"codex -c model=x app-server --managed-daemon":       harness.Server,
		"opencode.exe serve --service":                       harness.Server,
		"claude bg-spare":                                    harness.Spare,
		"claude mcp serve":                                   harness.Other,
		"claude daemon run":                                  harness.Other,
		"claude --version":                                   harness.Other,
		"codex app-server daemon pid-update-loop":            harness.Other,
		"codex-linux-sandbox -- bash":                        harness.Other,
		"copilot svc deploy":                                 harness.Other,
		"sh -c claude":                                       harness.Other,
		"vim claude":                                         harness.Other,
		"":                                                   harness.Other,
	} {
		if _, got := Identify(strings.Fields(line)); got != want {
			t.Errorf("%q has the role %d, want %d", line, got, want)
		}
	}
}
