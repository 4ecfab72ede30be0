package format

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"

	"meshd/internal/ledger"
	"meshd/internal/store"
	"meshd/test/fixture"
)

const format1 = "testdata/format1"

// noon is when the fixture begins. All of it happens within the minute.
func noon() time.Time { return time.Date(2026, 12, 25, 12, 0, 0, 0, time.UTC) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return data
}

// golden returns a copy of the store of format 1, an hour on and not yet opened.
func golden(t *testing.T) *fixture.Machine { return copyOf(t, format1, noon().Add(time.Hour)) }

// copyOf returns a copy of the store in a fixture's folder, not yet opened, on a clock that stands still.
func copyOf(t *testing.T, folder string, now time.Time) *fixture.Machine {
	m := &fixture.Machine{T: t, Store: store.Dir(t.TempDir())}
	m.Options = ledger.Options{Now: func() time.Time { return now }, Home: "/home/ana"}
	must(t, os.CopyFS(string(m.Store), os.DirFS(folder+"/store")))
	must(t, os.Chmod(m.Store.Path(store.Key), 0o600)) // Git keeps no modes.
	return m
}

func open(m *fixture.Machine) (err error) {
	m.Ledger, err = ledger.Open(m.T.Context(), m.Store, m.Options)
	return err
}

func hear(m *fixture.Machine, raw []byte) {
	m.T.Helper()
	if !m.Offer(raw) {
		m.T.Fatalf("refused: %s", raw)
	}
}

type event struct {
	Event   string `json:"event"`
	Session string `json:"session"`
	Lane    string `json:"lane"`
	Cwd     string `json:"cwd"`
	Tool    string `json:"tool"`
	Command string `json:"command"`
}

// fire returns what the generic hook prints.
func fire(m *fixture.Machine, e event) string {
	m.T.Helper()
	input, err := json.Marshal(e)
	m.Must(err)
	out, status := m.Hook(string(input), "generic")
	if status != 0 {
		m.T.Fatalf("the hook exited with %d", status)
	}
	return out
}

// An answer is an event, with a text that the hook must print for it and one that it must not.
type answer struct {
	event
	want, not string
}

// wantAnswers fires the events in order, on a copy that no writer has opened and then on one that a writer has.
func wantAnswers(t *testing.T, newCopy func(*testing.T) *fixture.Machine, answers []answer) {
	t.Helper()
	for _, opened := range []bool{false, true} {
		m := newCopy(t)
		if opened {
			must(t, open(m))
		}
		for _, a := range answers {
			if out := fire(m, a.event); !strings.Contains(out, a.want) || strings.Contains(out, a.not) {
				t.Errorf("opened %v, %+v: got %s", opened, a, out)
			}
		}
	}
}
