package store

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/google/renameio/v2"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestLocatePrefersTheMostSpecificPlace(t *testing.T) {
	env := map[string]string{}
	getenv := func(name string) string { return env[name] }
	if _, err := Locate("", getenv); err == nil {
		t.Error("found a store with no home")
	}
	for _, c := range [][2]string{{"HOME", "/x/.local/share/meshd"}, {"XDG_DATA_HOME", "/x/meshd"}, {"MESHD_HOME", "/x"}} {
		env[c[0]] = "/x"
		if dir, _ := Locate("", getenv); string(dir) != c[1] {
			t.Errorf("with $%s: %s", c[0], dir)
		}
	}
	if dir, _ := Locate("/flag", getenv); dir != "/flag" {
		t.Errorf("with the flag: %s", dir)
	}
}

func TestCheckTellsMissingDamagedAndNewerApart(t *testing.T) {
	dir := Dir(t.TempDir())
	if err := dir.Check(); !errors.Is(err, fs.ErrNotExist) || dir.Exists() {
		t.Errorf("no store: %v", err)
	}
	must(t, dir.Mark())
	must(t, dir.Check())
	for content, want := range map[string]string{"": "damaged", "0": "damaged", "one": "damaged", "2\n": "upgrade meshd"} {
		must(t, Replace(dir.Path(FormatFile), []byte(content)))
		if err := dir.Check(); err == nil || !strings.Contains(err.Error(), want) || !dir.Exists() {
			t.Errorf("%q: %v", content, err)
		}
	}
}

func TestATornLineDoesNotSwallowTheNext(t *testing.T) {
	path := t.TempDir() + "/index/log"
	must(t, Append(path, []byte("one\ntw")))
	must(t, Append(path, []byte("three\n")))
	if data, _ := Read(path); string(data) != "one\ntw\nthree\n" {
		t.Errorf("got %q", data)
	}
}

func TestEveryWriterKeepsItsFilesPrivate(t *testing.T) {
	for name, write := range map[string]func(string, []byte) error{"Append": Append, "Replace": Replace, "ReplaceDerived": ReplaceDerived} {
		folder := t.TempDir() + "/index"
		must(t, write(folder+"/file", []byte("x\n")))
		for _, path := range []string{folder, folder + "/file"} {
			if info, err := os.Stat(path); err != nil || info.Mode().Perm()&0o077 != 0 {
				t.Errorf("%s: %s is %v (%v)", name, path, info, err)
			}
		}
	}
}

func TestSweepRemovesOnlyWhatAKilledReplaceLeft(t *testing.T) {
	dir := t.TempDir()
	left, err := renameio.NewPendingFile(dir+"/log", renameio.WithTempDir(dir))
	must(t, errors.Join(err, left.Close(), Touch(dir+"/log"), Touch(dir+"/.log.swp"), Touch(dir+"/log1"), Touch(dir+"/.log1")))
	Sweep(dir + "/log")
	if files, _ := os.ReadDir(dir); len(files) != 4 || StampOf(left.Name()) != (Stamp{}) {
		t.Errorf("left %v", files)
	}
}

func TestASecondWriterWaitsForTheLock(t *testing.T) {
	dir := Dir(t.TempDir())
	unlock, err := dir.Lock(t.Context())
	must(t, err)
	over, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := dir.Lock(over); err == nil || !strings.Contains(err.Error(), "another meshd process") || !Held(dir.Path(WriterLock)) {
		t.Errorf("the second writer got %v", err)
	}
	go unlock()
	again, err := dir.Lock(t.Context())
	must(t, err)
	again()
}
