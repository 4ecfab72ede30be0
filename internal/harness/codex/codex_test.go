package codex

import (
	"os"
	"strings"
	"testing"
)

func TestCodexSharesItsEnvironmentUnlessItIsExec(t *testing.T) {
	for chain, want := range map[string]bool{
		"sh -c hook < /opt/codex exec fix it < bash":       false,
		"codex-x86_64-linux -m gpt e fix":                  false,
		"sh -c hook < codex app-server < codex exec outer": true,
		"renamed app-server --listen":                      true,
		"codex mcp-server":                                 true,
		"codex":                                            true,
		"sh -c hook < ? < codex exec":                      true,
		"replay < init":                                    false,
	} {
		above := func(yield func([]string, error) bool) {
			for line := range strings.SplitSeq(chain, " < ") {
				if !yield(strings.Fields(line), map[string]error{"?": os.ErrPermission}[line]) {
					return
				}
			}
		}
		if got := isShared(above); got != want {
			t.Errorf("%s: shared is %v", chain, got)
		}
	}
}
