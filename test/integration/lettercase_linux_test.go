package integration

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"meshd/internal/index"
	"meshd/internal/match"
	"meshd/internal/sys"
	"meshd/test/internal/testbed"
)

// onBothDisks runs a test in a folder whose disk ignores letter case, and in one whose disk minds it.
func onBothDisks(t *testing.T, test func(t *testing.T, top string, ignores bool)) {
	t.Run("ignored", func(t *testing.T) { test(t, furnished(t, testbed.CaselessFolder(t)), true) })
	t.Run("minded", func(t *testing.T) { test(t, furnished(t, t.TempDir()), false) })
}

// furnished gives a folder a repository, a project that is none, and some programs.
func furnished(t *testing.T, top string) string {
	t.Helper()
	var err error
	for _, name := range strings.Fields("shop/.git/config shop/migrations/1.sql shop/db/schema.sql shop/scripts/deploy.sh notes/drafts/a.md bin/git bin/rm bin/sudo bin/Rscript") {
		path := filepath.Join(top, name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, nil, 0o700))
	}
	if err = errors.Join(err, os.Symlink("db", top+"/shop/schema")); err != nil {
		t.Fatal(err)
	}
	return top
}

func TestLetterCaseInVetoesGoesByTheDisk(t *testing.T) {
	onBothDisks(t, func(t *testing.T, top string, ignores bool) {
		// A pattern is a path's, or after "$ " a command's. A call is an edit, or after "$ " shell text.
		blocks := func(pattern, call, project string) bool {
			pattern, call = strings.ReplaceAll(pattern, "TOP", top), strings.ReplaceAll(call, "TOP", top)
			p, c := match.Patterns{Paths: []string{pattern}}, match.Call{Project: filepath.Join(top, project), SearchPath: top + "/bin"}
			if words, ok := strings.CutPrefix(pattern, "$ "); ok {
				p = match.Patterns{Commands: []string{words}}
			}
			if text, ok := strings.CutPrefix(call, "$ "); ok {
				c.Command = text
			} else {
				c.Paths = []string{call}
			}
			_, ok := p.Match(c)
			return ok
		}
		for pattern, calls := range map[string][]string{
			"migrations/**": {
				"Migrations/1.sql", "MIGRATIONS/new/2.sql", "$ echo >Migrations/2.sql", "$ rm -r Migrations", "$ cd MIGRATIONS && touch 2.sql",
				"$ RM migrations/1.sql", "$ Git rm migrations/1.sql", "$ DD of=migrations/1.sql",
			},
			"Migrations/":            {"migrations/1.sql"},
			"*.SQL":                  {"db/schema.sql"},
			"{.env,[a-c].key}":       {".ENV", "config/B.Key"},
			"übersicht.md":           {"Übersicht.md"},
			"Schema/**":              {"db/schema.sql", "DB/schema.sql"},
			"TOP/shop/migrations/**": {"TOP/Shop/migrations/1.sql", "$ rm -rf TOP/SHOP"},
			"$ git push": {
				"$ Git push", "$ GIT -C . push", "$ TOP/bin/Git push", "$ Sudo git push", "$ sudo Git push", "$ BASH -c 'git push'", "$ G=Git; $G push", "$ Git push 'unclosed",
			},
			"$ git push*":                 {"$ Git push origin"},
			"$ Git push":                  {"$ GIT push"},
			"$ Rscript":                   {"$ rscript a.R"},
			"$ deploy.sh":                 {"$ scripts/Deploy.sh", "$ cd scripts; bash Deploy.sh"},
			"$ bash Deploy.sh":            {"$ scripts/deploy.sh"},
			"$ ./scripts/*":               {"$ ./Scripts/deploy.sh"},
			"$ python3 manage.py migrate": {"$ Python3.12 manage.py migrate", "$ ./Manage.py migrate"},
			"$ docker compose down":       {"$ Docker-Compose down"},
			"$ prisma migrate":            {"$ npx Prisma migrate"},
		} {
			for _, call := range calls {
				if got := blocks(pattern, call, "shop"); got != ignores {
					t.Errorf("%q blocks %q: %v", pattern, call, got)
				}
			}
		}
		if got := blocks("drafts/**", "$ touch TOP/Notes/drafts/a.md", "notes"); got != ignores {
			t.Errorf("outside a repository, the project's folder in other case is blocked: %v", got)
		}
		for call, want := range map[string]bool{
			"$ git push": true, "$ Git pull": false, "$ git PUSH": false, "$ echo Git push": false, "$ ssh host Git push": false, "$ ssh host git push": true,
		} {
			if got := blocks("$ git push", call, "shop"); got != want {
				t.Errorf("%q is blocked: %v", call, got)
			}
		}
	})
}

func TestLetterCaseOfAProgramGoesByItsOwnDiskAndNotTheProjects(t *testing.T) {
	minded, ignored := furnished(t, t.TempDir()), furnished(t, testbed.CaselessFolder(t))
	for _, c := range []struct {
		project, programs string
		want              bool
	}{{minded, ignored, true}, {ignored, minded, false}} {
		call := match.Call{Command: "Git push", Cwd: c.project + "/shop", SearchPath: c.programs + "/bin"}
		if _, got := (match.Patterns{Commands: []string{"git push"}}).Match(call); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestLetterCaseInFoldersGoesByTheDisk(t *testing.T) {
	onBothDisks(t, func(t *testing.T, top string, ignores bool) {
		for _, c := range [][2]string{{"/notes", "/Notes"}, {"/NOTES", "/notes/drafts"}, {"/notes/drafts", "/Notes/Drafts/removed"}, {"/gone/too", "/Gone/Too"}} {
			folder, cwd := top+c[0], top+c[1]
			if (index.Private{folder}).Holds(cwd) != ignores || (index.Private{index.Outside + folder}).Holds(cwd) == ignores {
				t.Errorf("wrong about whether %s is in %s", cwd, folder)
			}
		}
		if (index.Private{top + "/notes"}).Holds(top + "/Notes2") {
			t.Error("a longer name is private")
		}
		if sys.SamePath(top+"/shop/", top+"/SHOP") != ignores || sys.SamePath(top+"/shop", top+"/shop/db") {
			t.Error("wrong about which paths are the same")
		}
		// The disk's own name is on the one above it, which minds case.
		if sys.SamePath(top, filepath.Join(filepath.Dir(top), "DISK")) {
			t.Error("case is ignored above the disk")
		}
		// Where both spellings exist they are two folders, whichever is listed first.
		if twins := top + "/twins"; !ignores {
			if err := errors.Join(os.MkdirAll(twins+"/a", 0o700), os.Mkdir(twins+"/A", 0o700)); err != nil || sys.SamePath(twins+"/a", twins+"/A") {
				t.Errorf("twins are the same, or %v", err)
			}
		}
	})
}

func TestLetterCaseReachesTheHookAndCheck(t *testing.T) {
	onBothDisks(t, func(t *testing.T, top string, ignores bool) {
		n := testbed.Local(t, programs).Node("ana")
		n.Must("init", "--local")
		n.Send("veto", "here", "the freeze", "--command", "git push")
		path := []string{"PATH=" + top + "/bin"}
		event := fmt.Sprintf(`{"event":"pre-tool","session":"s","cwd":%q,"tool":"shell","command":"Git push"}`, n.Home)
		hook := n.Spawn(testbed.Command{Program: testbed.MeshdHook, Args: []string{"generic"}, Stdin: event, Env: path}).Wait()
		check := n.Spawn(testbed.Command{Args: []string{"check", "--command", "Git push"}, Env: path}).Wait()
		for _, r := range []testbed.Result{hook, check} {
			if strings.Contains(r.Stdout, "the freeze") != ignores {
				t.Error(r)
			}
		}
	})
}
