package setup_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"meshd/internal/harnesses/setups"
	"meshd/internal/install"
	"meshd/test/installtest"
)

func TestCodexTrustIsReadByPosition(t *testing.T) {
	env := installtest.NewEnv(t)
	path := installtest.Put(t, env.Home+"/.codex/hooks.json", `{"hooks":{"PreToolUse":[{"hooks":[{}]}],"Stop":[{"hooks":[{}]}]}}`)
	installtest.Apply(t, env.Install, "codex")
	// Without its label the entry is one that Codex may trust already, which install must leave so.
	installtest.Put(t, path, strings.Replace(installtest.Get(t, path), `,"statusMessage":"`+install.Holding+`"`, "", 1))
	if installtest.Apply(t, env.Install, "codex").Changed() {
		t.Error("an upgrade would cost Codex's trust")
	}
	// The hashes are those that Codex 0.177.3 wrote for these entries.
	config := "[hooks.state]\n"
	for key, hash := range map[string]string{
		"pre_tool_use:1:0":  "aeecf013f8c646e245b3b7e607eefe7cbdf49051a17a4997d3b99bd81f6be24c",
		"session_start:0:0": "33a3f1e0226b77531450c9b2f552ebf2c9af1f86ead1a8dff54d55659630cf55",
		"stop:0:0":          "c3e6d023ff1186bfa23e86e7c655e5cc14f4cb711e85f79f4362975177fd3c9e", // of another position
		"post_tool_use:0:0": "00",                                                               // of another text
	} {
		config += fmt.Sprintf("%q.trusted_hash = \"sha256:%s\"\n", path+":"+key, hash)
	}
	installtest.Put(t, env.Home+"/.codex/config.toml", config)
	if got := strings.Join(installtest.Inspect(t, env, "codex").Untrusted, " "); got != "Stop UserPromptSubmit PostToolUse Interrupt SessionEnd PermissionRequest" {
		t.Errorf("untrusted: %s", got)
	}
}

func TestAStoreThatLeavesCodexKeepsTheOthersPlace(t *testing.T) {
	a, b := installtest.TwoStores(t)
	installtest.Apply(t, a.Install, "codex")
	installtest.Apply(t, b.Install, "codex")
	left, err := setups.Named("codex").Format.Entries(b, installtest.Apply(t, a.Uninstall, "codex").New)
	if err != nil || len(left) == 0 || slices.ContainsFunc(left, func(e install.Entry) bool { return e.Position != [2]int{1, 0} }) {
		t.Errorf("left %+v, %v", left, err)
	}
}
