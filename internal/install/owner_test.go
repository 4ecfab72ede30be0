package install

import (
	"path/filepath"
	"slices"
	"testing"
)

// twoStores returns two stores that exist, on one machine.
func twoStores(t *testing.T) (a, b Env) {
	a = newEnv(t)
	b = a
	a.Store = filepath.Dir(put(t, t.TempDir()+"/format", "1"))
	b.Store = filepath.Dir(put(t, t.TempDir()+"/format", "1"))
	return a, b
}

func TestTwoStoresLiveSideBySide(t *testing.T) {
	for _, name := range Names() {
		t.Run(name, func(t *testing.T) {
			a, b := twoStores(t)
			wantOwn := func(env Env, others ...string) {
				t.Helper()
				if s := inspect(t, env, name); !s.Current || !slices.Equal(s.Stores, []string{env.Store}) || !slices.Equal(s.Others, others) {
					t.Errorf("status %+v", s)
				}
			}
			apply(t, a.Install, name)
			if fault, _ := b.Fault(name); inspect(t, b, name).Installed || fault != "its hook reads another store" || apply(t, b.Uninstall, name).Changed() {
				t.Errorf("the second store takes the first's entries for its own: %q", fault)
			}
			apply(t, b.Install, name)
			wantOwn(a, b.Store)
			wantOwn(b, a.Store)
			apply(t, a.Uninstall, name)
			wantOwn(b)
			apply(t, a.Install, name)
			apply(t, b.Uninstall, name)
			wantOwn(a)
			if apply(t, a.Uninstall, name); len(filesUnder(t, a.Home)) > 0 {
				t.Errorf("left %q", filesUnder(t, a.Home))
			}
		})
	}
}

func TestTheLastStoreToLeaveGivesBackTheOriginalBytes(t *testing.T) {
	for name, original := range settingsAsPeopleSaveThem() {
		a, b := twoStores(t)
		path := put(t, claudeSettings(a), original)
		for _, plan := range []func(string) (Plan, error){a.Install, b.Install, a.Uninstall, b.Uninstall} {
			apply(t, plan, "claude")
		}
		if got := get(t, path); got != original || len(filesUnder(t, a.Home)) != 1 {
			t.Errorf("%s: left %q in %q", name, got, filesUnder(t, a.Home))
		}
	}
}

func TestAStoreThatLeavesCodexKeepsTheOthersPlace(t *testing.T) {
	a, b := twoStores(t)
	apply(t, a.Install, "codex")
	apply(t, b.Install, "codex")
	left, err := codex().format.entries(b, apply(t, a.Uninstall, "codex").New)
	if err != nil || len(left) == 0 || slices.ContainsFunc(left, func(e entry) bool { return e.position != [2]int{1, 0} }) {
		t.Errorf("left %+v, %v", left, err)
	}
}
