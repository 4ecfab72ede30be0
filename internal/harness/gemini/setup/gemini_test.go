package setup_test

import (
	"testing"

	"meshd/test/installtest"
)

func TestLongestRuleDecidesGeminisTrust(t *testing.T) {
	env := installtest.NewEnv(t)
	installtest.Apply(t, env.Install, "gemini")
	installtest.Put(t, env.Home+"/.gemini/trustedFolders.json", `{"/src":"TRUST_FOLDER","/src/theirs":"DO_NOT_TRUST","/work/shop":"TRUST_PARENT"}`)
	for folder, want := range map[string][2]int{"/src/mine": {}, "/work/api": {}, "/src/theirs/sub": {1, 0}, "/srcs": {0, 1}} {
		env.Folder = folder
		if s := installtest.Inspect(t, env, "gemini"); [2]int{len(s.Obstacles), len(s.Doubts)} != want {
			t.Errorf("in %s: %v and %v", folder, s.Obstacles, s.Doubts)
		}
	}
}
