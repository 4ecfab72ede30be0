package harness

import (
	"strings"
	"testing"
)

func TestIdentify(t *testing.T) {
	for line, want := range map[string]Role{
		"claude":                         Front,
		"/opt/claude.exe --bare -p help": Front,
		"node --max-old-space-size=8 /usr/bin/gemini --yolo": Front,
		"/bin/sh /tmp/bin/codex exec fix":                    Front,
		"codex -c model=x app-server --managed-daemon":       Server,
		"opencode.exe serve --service":                       Server,
		"claude bg-spare":                                    Spare,
		"claude mcp serve":                                   Other,
		"claude daemon run":                                  Other,
		"claude --version":                                   Other,
		"codex app-server daemon pid-update-loop":            Other,
		"codex-linux-sandbox -- bash":                        Other,
		"copilot svc deploy":                                 Other,
		"sh -c claude":                                       Other,
		"vim claude":                                         Other,
		"":                                                   Other,
	} {
		if _, got := Identify(strings.Fields(line)); got != want {
			t.Errorf("%q has the role %d, want %d", line, got, want)
		}
	}
}
