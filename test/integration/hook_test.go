package integration

import (
	"os"
	"path/filepath"
	"testing"

	"meshd/test/internal/testbed"
)

func TestBuiltHookRefusesOnlyForAVetoThatApplies(t *testing.T) {
	t.Parallel()
	n := testbed.Local(t, programs).Node("ana")
	n.Must("init", "--local")
	agent := n.Claude("s", "")
	call := func(wantDenial bool) {
		t.Helper()
		if refusal := agent.TryShell("touch ran_ok"); (refusal != "") != wantDenial {
			t.Errorf("the hook said %q", refusal)
		}
	}
	call(false)
	n.Must("veto", "here", "freeze", "--command", "git push*")
	call(false)
	n.Must("veto", "here", "freeze", "--command", "ran_ok*")
	call(false)
	n.Must("veto", "here", "freeze", "--command", "touch *")
	call(true)
}

func TestBuiltHookIsSilentOnBadInputAndARuinedStore(t *testing.T) {
	t.Parallel()
	n := testbed.Local(t, programs).Node("ana")
	n.Must("init", "--local")
	agent := n.Claude("s", "")
	n.Must("pause", "here")
	agent.WaitPaused()
	call := agent.Command("PreToolUse").Stdin
	silent := func(stdin string, args ...string) {
		t.Helper()
		if r := n.Hook(stdin, args...); r.Code != 0 || r.Stdout+r.Stderr != "" {
			t.Errorf("meshd-hook %q: %+v", args, r)
		}
	}
	silent("\x00junk", "claude")
	silent(call, "--bogus", "claude")
	silent(call)
	err := filepath.WalkDir(n.Store, func(path string, d os.DirEntry, err error) error {
		if err != nil || d.IsDir() || d.Name() == "format" {
			return err
		}
		return os.WriteFile(path, []byte("\xff{ruined"), 0o600)
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, payload := range []string{"PreToolUse", "SessionStart", "PostToolUse", "Stop", "SessionEnd"} {
		silent(agent.Command(payload).Stdin, "claude")
	}
}
