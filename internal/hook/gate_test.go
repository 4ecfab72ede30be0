package hook_test

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"meshd/internal/hook"
	"meshd/internal/session"
	"meshd/internal/store"
	"meshd/steer"
)

func TestPauseRefusesEveryCallUntilTheResume(t *testing.T) {
	m := started(t)
	m.reads("PreToolUse")
	m.Steer(order(steer.Pause, "migration"))
	for _, event := range []string{"PreToolUse", "PreToolUse.Write", "PreToolUse.Agent", "PreToolUse.in-subagent"} {
		m.reads(event, "paused by ana (local)", "until ", "migration", "Do not retry", "end your turn")
	}
	m.Steer(order(steer.Resume, ""))
	m.reads("PreToolUse")
}

func TestSessionKeepsItsStartWhenReopened(t *testing.T) {
	m := started(t)
	m.Steer(order(steer.Pause, "stop"))
	m.reads("SessionEnd")
	m.reads("SessionStart", "pause from ana", "stop")
	m.reads("PreToolUse", "paused by")
}

func TestSessionFirstSeenInMidRunIsNewToNoPause(t *testing.T) {
	m := newDesk(t)
	m.Steer(order(steer.Pause, "first"))
	m.reads("PreToolUse", "first")
	m.Steer(order(steer.Pause, "second"))
	m.reads("PreToolUse", "second")
}

func TestHookItselfChecksTheExpiry(t *testing.T) {
	m := started(t)
	m.Steer(steer.Order{Kind: steer.Pause, ForMS: 60_000}, steer.Order{Kind: steer.Veto, Text: "no", Tools: []string{"Bash"}, ForMS: 120_000})
	m.reads("PreToolUse", "paused by")
	m.later(time.Minute)
	m.reads("PreToolUse", "standing veto")
	m.later(time.Minute)
	m.reads("PreToolUse")
	m.reads("PostToolUse", "has ended")
	m.reads("PostToolUse")
}

// notice reports each write.
type notice chan string

func (n notice) Write(p []byte) (int, error) { n <- string(p); return len(p), nil }

func TestRefusalNeedsNoLock(t *testing.T) {
	m := started(t)
	m.Steer(order(steer.Pause, "stop"))
	synctest.Test(t, func(t *testing.T) {
		unlockStore, err := m.Store.Lock(t.Context())
		m.Must(err)
		defer unlockStore()
		unlock, err := session.Lock(t.Context(), m.Store, "s")
		m.Must(err)
		defer unlock()
		out := make(notice, 1)
		hook.Run(t.Context(), m.Process(strings.NewReader(m.payload("PreToolUse")), out, "claude"))
		if len(out) != 1 || !strings.Contains(<-out, `"deny"`) {
			t.Error("the call was not refused")
		}
	})
}

func TestPauseHoldsThroughDamage(t *testing.T) {
	prepend := func(path string) error {
		data, _ := os.ReadFile(path)
		return os.WriteFile(path, append([]byte("{junk\n"), data...), 0o600)
	}
	for name, damage := range map[string]func(store.Dir) error{
		"no index":           func(d store.Dir) error { return os.RemoveAll(d.Path("index")) },
		"a damaged index":    func(d store.Dir) error { return prepend(d.Path(store.SteerIndex)) },
		"a junk admission":   func(d store.Dir) error { return prepend(d.Path(store.Admitted)) },
		"no log":             func(d store.Dir) error { return os.Remove(d.Path(store.Log)) },
		"no room for a lock": func(d store.Dir) error { _ = os.RemoveAll(d.Path("hook")); return store.Touch(d.Path("hook")) },
	} {
		t.Run(name, func(t *testing.T) {
			m := started(t)
			m.Steer(order(steer.Pause, "the text"))
			m.Must(damage(m.Store))
			m.reads("PreToolUse", "the text")
		})
	}
}

func TestLineWithoutAnAdmissionDoesNothing(t *testing.T) {
	m := started(t)
	m.Steer(order(steer.Pause, "stop"), order(steer.Veto, "drop it"))
	m.Must(os.Remove(m.Store.Path(store.Admitted)))
	m.reads("PreToolUse")
	m.reads("PostToolUse")
}

func TestHookFailsOpen(t *testing.T) {
	m := started(t)
	m.Steer(order(steer.Pause, "stop"))
	call := m.payload("PreToolUse")
	silent := func(input string, args ...string) {
		t.Helper()
		if out, status := m.Hook(input, args...); out != "" || status != 0 {
			t.Errorf("%q on %.20q: printed %q with status %d", args, input, out, status)
		}
	}
	for _, input := range []string{"", "junk", "[]", "null", "{}", call[:len(call)/2], `{"hook_event_name":"PreToolUse"}`} {
		silent(input, "claude")
	}
	for _, args := range [][]string{nil, {"nonesuch"}, {"--bogus", "claude"}, {"-h"}, {"--timeout", "soon", "claude"}, {"claude", "--store"}, {"claude", "a", "b"}} {
		silent(call, args...)
	}

	var out bytes.Buffer
	panics := m.Process(strings.NewReader(call), &out, "claude")
	panics.Now = nil
	if status := hook.Run(t.Context(), panics); status != 0 || out.Len() > 0 {
		t.Errorf("a panic printed %q with status %d", &out, status)
	}

	m.Must(os.WriteFile(m.Store.Path(store.FormatFile), []byte("2\n"), 0o600))
	silent(call, "claude")
	m.Must(os.RemoveAll(string(m.Store)))
	m.Must(os.WriteFile(string(m.Store), []byte("a file"), 0o600))
	silent(call, "claude")
	silent(m.payload("SessionStart"), "claude")
}

func TestHookGivesUpOnInputThatNeverEnds(t *testing.T) {
	m := newDesk(t)
	synctest.Test(t, func(t *testing.T) {
		stdin, harness := io.Pipe()
		defer harness.Close()
		start, status := time.Now(), -1
		p := m.Process(stdin, io.Discard, "claude")
		p.Exit = func(with int) { status = with; harness.Close() }
		if hook.Run(t.Context(), p); status != 0 || time.Since(start) != 2*time.Second {
			t.Errorf("status %d after %v", status, time.Since(start))
		}
	})
}

func TestHugeCallIsRefused(t *testing.T) {
	m := started(t)
	m.Steer(order(steer.Pause, "stop"))
	call := m.payload("PreToolUse.Write")
	call = strings.Replace(call, `one\n`, strings.Repeat("x", 64<<20-len(call)), 1)
	// The bubble's clock stands still while the hook computes, however slow the machine.
	synctest.Test(t, func(t *testing.T) {
		var out bytes.Buffer
		if hook.Run(t.Context(), m.Process(strings.NewReader(call), &out, "claude")); !strings.Contains(out.String(), `"deny"`) {
			t.Errorf("got %.80q", &out)
		}
	})
}

func TestNoEventMakesAStore(t *testing.T) {
	m := newDesk(t)
	m.Store = store.Dir(filepath.Join(t.TempDir(), "store"))
	for _, event := range []string{"SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop", "SessionEnd"} {
		m.reads(event)
	}
	if _, err := os.Stat(string(m.Store)); !os.IsNotExist(err) {
		t.Errorf("the store: %v", err)
	}
}

func TestCallWithNoAdmissionsWritesNothing(t *testing.T) {
	m := newDesk(t)
	m.reads("PreToolUse")
	if r, err := session.Read(m.Store, "s"); r != nil || err != nil {
		t.Errorf("record %+v, %v", r, err)
	}
}

func FuzzHook(f *testing.F) {
	m := started(f)
	m.Steer(steer.Order{Kind: steer.Veto, Text: "no", Commands: []string{"rm *"}, Paths: []string{"a/**"}, AlsoNew: true})
	f.Add(`{"event":"pre-tool","session":"../../x","command":"rm -rf $(x)","paths":["a/b"]}`)
	f.Add(`{"event":"start","session":"\u0000","lane":"../..","harness":"../../h","parent":"/p"}`)
	f.Fuzz(func(t *testing.T, input string) {
		var out bytes.Buffer
		status := hook.Run(t.Context(), m.Process(strings.NewReader(input), &out, "generic"))
		beside, _ := os.ReadDir(filepath.Dir(string(m.Store)))
		if status != 0 || len(beside) != 1 || bytes.Count(out.Bytes(), []byte{'\n'}) > 1 {
			t.Errorf("status %d, output %q, beside the store %v", status, &out, beside)
		}
	})
}
