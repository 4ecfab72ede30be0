package install_test

import (
	"slices"
	"testing"

	"meshd/internal/harnesses/setups"
	"meshd/internal/install"
	"meshd/test/installtest"
)

func TestTwoStoresLiveSideBySide(t *testing.T) {
	for _, name := range setups.Names() {
		t.Run(name, func(t *testing.T) {
			a, b := installtest.TwoStores(t)
			wantOwn := func(env install.Env, others ...string) {
				t.Helper()
				if s := installtest.Inspect(t, env, name); !s.Current || !slices.Equal(s.Stores, []string{env.Store}) || !slices.Equal(s.Others, others) {
					t.Errorf("status %+v", s)
				}
			}
			installtest.Apply(t, a.Install, name)
			if fault := b.Standing(setups.Named(name)).Fault; installtest.Inspect(t, b, name).Installed || fault != "its hook reads another store" || installtest.Apply(t, b.Uninstall, name).Changed() {
				t.Errorf("the second store takes the first's entries for its own: %q", fault)
			}
			installtest.Apply(t, b.Install, name)
			wantOwn(a, b.Store)
			wantOwn(b, a.Store)
			installtest.Apply(t, a.Uninstall, name)
			wantOwn(b)
			installtest.Apply(t, a.Install, name)
			installtest.Apply(t, b.Uninstall, name)
			wantOwn(a)
			if installtest.Apply(t, a.Uninstall, name); len(installtest.FilesUnder(t, a.Home)) > 0 {
				t.Errorf("left %q", installtest.FilesUnder(t, a.Home))
			}
		})
	}
}

func TestTheLastStoreToLeaveGivesBackTheOriginalBytes(t *testing.T) {
	for name, original := range settingsAsPeopleSaveThem() {
		a, b := installtest.TwoStores(t)
		path := installtest.Put(t, claudeSettings(a), original)
		for _, plan := range []func(install.Setup) (install.Plan, error){a.Install, b.Install, a.Uninstall, b.Uninstall} {
			installtest.Apply(t, plan, "claude")
		}
		if got := installtest.Get(t, path); got != original || len(installtest.FilesUnder(t, a.Home)) != 1 {
			t.Errorf("%s: left %q in %q", name, got, installtest.FilesUnder(t, a.Home))
		}
	}
}
