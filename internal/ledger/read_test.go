package ledger_test

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"testing"

	"meshd/internal/ledger"
	"meshd/internal/store"
	"meshd/steer"
)

func stampsOf(t *testing.T, dir store.Dir) map[string]store.Stamp {
	stamps := map[string]store.Stamp{}
	must(t, fs.WalkDir(os.DirFS(string(dir)), ".", func(name string, _ fs.DirEntry, err error) error {
		stamps[name] = store.StampOf(dir.Path(name))
		return err
	}))
	return stamps
}

func TestReadingTakesNoLockAndWritesNothing(t *testing.T) {
	ana, lines := busy(t)
	// All of this is for a writer to mend.
	must(t, store.Append(ana.Store.Path(store.Log), []byte("junk\n")))
	must(t, errors.Join(os.Remove(ana.Store.Path(store.Arrivals)), os.Remove(ana.Store.Path(store.Admitted))))
	unlock, err := ana.Store.Lock(t.Context())
	must(t, err)
	defer unlock()

	before := stampsOf(t, ana.Store)
	reader, err := ledger.Read(ana.Store, ana.Options)
	must(t, err)
	must(t, reader.Refresh())
	s := reader.Snapshot(nil)
	if inForce, _ := s.InForce(); len(s.Lines()) != len(lines) || !s.Behind() || len(inForce) != 1 || inForce[0].Kind != steer.Tell {
		t.Errorf("read %d lines, behind: %v, in force: %+v", len(s.Lines()), s.Behind(), inForce)
	}
	if !maps.Equal(before, stampsOf(t, ana.Store)) {
		t.Error("reading changed the store")
	}
}

func TestAReaderLeavesALineThatIsBeingWrittenForLater(t *testing.T) {
	ana, ben, _ := acme(t)
	reader, err := ledger.Read(ana.Store, ana.Options)
	must(t, err)
	log, err := os.OpenFile(ana.Store.Path(store.Log), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	must(t, err)
	defer log.Close()
	raw := string(ben.send(tell()).Raw) + "\n"
	for want, part := range []string{raw[:100], raw[100:]} {
		_, err := log.WriteString(part)
		must(t, errors.Join(err, reader.Refresh()))
		if got := len(reader.Lines()); got != want {
			t.Errorf("%d lines after part %d", got, want)
		}
	}
}
