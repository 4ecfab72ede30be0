package install

import "testing"

func TestEntriesThatHoldNoTurnAreAnEarlierReleases(t *testing.T) {
	for _, name := range []string{"claude", "copilot", "droid", "goose", "kimi"} {
		env, now := newEnv(t), named(name).format
		var former format = tables{}
		if s, ok := now.(settings); ok {
			s.held = ""
			former = s
		}
		content, err := former.add(env, nil)
		if err != nil || wouldKeep(now, env, content) || !now.isFormer(env, content) {
			t.Errorf("%s: not taken for an earlier release's (%v): %s", name, err, content)
		}
		if content, err = now.add(env, content); err != nil || !wouldKeep(now, env, content) {
			t.Errorf("%s: not brought up to date (%v): %s", name, err, content)
		}
	}
}
