package format

import (
	"bytes"
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"

	"meshd/internal/hook"
	"meshd/internal/hook/match"
	"meshd/internal/ledger"
	"meshd/internal/store"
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

// machine is a store and its clock.
type machine struct {
	*ledger.Ledger
	t   *testing.T
	dir store.Dir
	now *time.Time
}

// golden returns a copy of the store of format 1, an hour on and not yet opened.
func golden(t *testing.T) *machine {
	m := &machine{t: t, dir: store.Dir(t.TempDir()), now: new(noon().Add(time.Hour))}
	must(t, os.CopyFS(string(m.dir), os.DirFS(format1+"/store")))
	must(t, os.Chmod(m.dir.Path(store.Key), 0o600)) // Git keeps no modes.
	return m
}

func (m *machine) clock() time.Time { return *m.now }

func (m *machine) open() (err error) {
	m.Ledger, err = ledger.Open(m.t.Context(), m.dir, ledger.Options{Now: m.clock, Home: "/home/ana"})
	return err
}

func (m *machine) hear(raw []byte) {
	m.t.Helper()
	o, _ := m.Check(raw)
	if must(m.t, m.Commit(m.t.Context(), o)); !o.Valid() {
		m.t.Fatalf("refused: %s", raw)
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

// hook returns what the generic hook prints.
func (m *machine) hook(e event) string {
	m.t.Helper()
	input, err := json.Marshal(e)
	must(m.t, err)
	var out strings.Builder
	status := hook.Run(m.t.Context(), hook.Process{
		Blocks: match.Blocks, Args: []string{"--store", string(m.dir), "generic"}, Getenv: func(string) string { return "" },
		Now: m.clock, Stdin: bytes.NewReader(input), Stdout: &out, Stderr: &out,
	})
	if status != 0 {
		m.t.Fatalf("the hook exited with %d", status)
	}
	return out.String()
}
