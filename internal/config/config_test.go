package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"meshd/admission"
	"meshd/internal/store"
)

const (
	home   = "/nowhere/ana"
	sample = "# Mine\nshare = \"local\"\nprivate_paths = [\"~/personal\", \"/nowhere/café\"]\naccept_tells = \"steerers\"\nround = \"2s\"\nrelay = true\n"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func storeWith(t *testing.T, text string) store.Dir {
	t.Helper()
	dir := store.Dir(t.TempDir())
	check(t, os.WriteFile(dir.Path(store.Config), []byte(text), 0o600))
	return dir
}

func TestSettingsAsPeopleSaveThem(t *testing.T) {
	for name, text := range map[string]string{
		"plain":           sample,
		"from Windows":    byteOrderMark + strings.ReplaceAll(sample, "\n", "\r\n"),
		"no last newline": strings.TrimSpace(sample),
		"single quotes":   strings.ReplaceAll(sample, `"`, "'"),
		"capitals":        strings.NewReplacer("share", "Share", "local", " LOCAL ", "steerers", "Steerers", "2s", "2 S").Replace(sample),
		"a unit in full":  strings.Replace(sample, "2s", "2 seconds", 1),
		"folders as glob": strings.NewReplacer("personal", "personal/**", "café", "café/").Replace(sample),
	} {
		t.Run(name, func(t *testing.T) {
			got, err := Load(storeWith(t, text), home)
			check(t, err)
			if round, _ := got.Interval(); round != 2*time.Second {
				t.Errorf("a round is %v", round)
			}
			want := Config{Share: Local, PrivatePaths: []string{home + "/personal", "/nowhere/café"}, AcceptTells: admission.Steerers, Round: got.Round, Relay: true}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestBadSettingsAreRefusedWithTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"\nprivate_path = []":             `line 2: unknown setting "private_path"`,
		"[meshd]\nshare = 'local'":        `line 1: unknown setting "meshd"`,
		"share = local":                   `line 1, "share = local"`,
		byteOrderMark + "share = local\r": `line 1, "share = local"`,
		"\nshare =\u00a0'local'":          `line 2, "share =\u00a0'local'", has the invisible character U+00A0`,
		"# Mine\rshare = 'local'\r":       "invisible character U+000D",
		"\xff\xfes\x00h\x00":              "save the file as UTF-8",
		"```toml\n":                       "line 1, \"```toml\"",
		"relay = 'yes'":                   `line 1, "relay = 'yes'"`,
		"private_paths = '~/a'":           `write it as in private_paths = ["~/personal"]`,
		"lan = true\nlan = true":          "already defined",
		"share = 'local.'":                `share is "local."`,
		"accept_tells = 'all'":            `accept_tells is "all"`,
		"round = '5'":                     `round is "5"`,
		"round = '1ms'":                   `round is "1ms"`,
		"round = '2h'":                    `round is "2h"`,
		"private_paths = ['personal']":    `private_paths has "personal"`,
		"private_paths = ['~ben/a']":      `private_paths has "~ben/a"`,
		"private_paths = ['/a/*/b']":      `private_paths has "/a/*/b"`,
		"private_paths = ['']":            `private_paths has ""`,
	} {
		dir := storeWith(t, text)
		if _, err := Load(dir, home); err == nil || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), dir.Path(store.Config)) {
			t.Errorf("%q: got %v, want the path and %s", text, err, want)
		}
	}
}

func TestANewStoreSharesNothingAndKeepsSettingsThatWereThere(t *testing.T) {
	for dir, want := range map[store.Dir]Config{store.Dir(t.TempDir()): {Share: Local}, storeWith(t, "lan = true"): {LAN: true}} {
		check(t, Create(dir))
		got, err := Load(dir, home)
		if round, _ := got.Interval(); err != nil || !cmp.Equal(got, want) || round != DefaultRound {
			t.Errorf("got %+v, %v; want %+v", got, err, want)
		}
	}
}

func TestAPrivateFolderBehindALinkGoesByBothNames(t *testing.T) {
	target, err := filepath.EvalSymlinks(t.TempDir())
	check(t, err)
	user := t.TempDir()
	check(t, os.Symlink(target, user+"/personal"))
	got, err := Load(storeWith(t, "private_paths = ['~/personal']"), user)
	if want := []string{user + "/personal", target}; err != nil || !cmp.Equal(got.PrivatePaths, want) {
		t.Errorf("got %q, %v; want %q", got.PrivatePaths, err, want)
	}
}

func TestSetShareChangesThatValueAloneAndKeepsALink(t *testing.T) {
	for text, want := range map[string]string{
		"# share = \"local\"\r\n  share='local' # why\r\n": "# share = \"local\"\r\n  share=\"team\" # why\r\n",
		byteOrderMark + `"Share" = "local"`:                byteOrderMark + `"Share" = "team"`,
		`share = """local"""`:                              `share = "team"`,
		"listen = ['''\nshare = 'x'\n''']":                 "listen = ['''\nshare = 'x'\n''']",
	} {
		dir, dotfile := store.Dir(t.TempDir()), storeWith(t, text).Path(store.Config)
		check(t, os.Symlink(dotfile, dir.Path(store.Config)))
		check(t, SetShare(dir, Team))
		if got, err := os.ReadFile(dotfile); string(got) != want {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
}

func FuzzSettings(f *testing.F) {
	for _, seed := range []string{template, sample, byteOrderMark + `SHARE = '''local'''`, "share = \"\\u006cocal\"\r\n", "[a]\nb = {", "share = 1"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		edited := withShare(data, Team)
		before, err := parse(data, home)
		if err != nil {
			return
		}
		for _, path := range before.PrivatePaths {
			if !filepath.IsAbs(path) || strings.Contains(path, "\n") {
				t.Errorf("the hook's list cannot hold the private folder %q", path)
			}
		}
		after, err := parse(edited, home)
		if before.Share = after.Share; err != nil || after.Share == Local || !cmp.Equal(before, after) {
			t.Errorf("sharing made %q of %q: %v", edited, data, err)
		}
	})
}
