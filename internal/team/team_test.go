package team

import (
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"strings"
	"sync"
	"testing"

	"meshd/internal/store"
	"meshd/membership"
)

func TestCreateMakesAPrivateKeyOnce(t *testing.T) {
	_, err := Load(store.Dir(t.TempDir()))
	equal(t, errors.Is(err, fs.ErrNotExist), true)

	ana := local(t, "Ana")
	info, err := os.Stat(ana.dir.Path(store.Key))
	check(t, err)
	equal(t, info.Mode().Perm(), 0o600)
	equal(t, []bool{ana.Name() == "ana", ana.Roster() == nil, ana.CollectiveName() == ""}, []bool{true, true, true})

	before := files(t, ana)
	check(t, Create(ana.dir, "other"))
	equal(t, files(t, ana), before)

	check(t, os.Remove(ana.dir.Path(store.Collective)))
	check(t, Create(ana.dir, "ana"))
	equal(t, files(t, ana), before)

	check(t, os.Remove(ana.dir.Path(store.Key)))
	check(t, Create(ana.dir, "other"))
	equal(t, load(t, ana.dir).Name(), "ana")
}

func TestDamageIsReportedAndNeverWrittenOver(t *testing.T) {
	flip := func(after string) func(string) string {
		return func(s string) string {
			i := strings.LastIndex(s, after) + len(after)
			digit := "0"
			if s[i] == '0' {
				digit = "1"
			}
			return s[:i] + digit + s[i+1:]
		}
	}
	for name, c := range map[string]struct {
		file   string
		damage func(string) string // nil to remove the file
		want   string
	}{
		"no key":            {store.Key, nil, "key, is missing"},
		"changed key":       {store.Key, flip(keyPrefix), "key, is damaged"},
		"empty key":         {store.Key, func(string) string { return "" }, "key, is damaged"},
		"no collective":     {store.Collective, nil, "collective.json is missing"},
		"cut collective":    {store.Collective, func(s string) string { return s[:20] }, "collective.json is damaged"},
		"collective, no id": {store.Collective, func(string) string { return `{"collective":"acme","node":"fay"}` }, "collective.json is damaged"},
		"no edits":          {store.Edits, nil, "edits.jsonl, is missing"},
		"changed edit":      {store.Edits, func(s string) string { return strings.Replace(s, `"member"`, `"admin"`, 1) }, "edits.jsonl:2 is damaged"},
		"changed signature": {store.Edits, flip(`"sig":"`), "edits.jsonl:2 is damaged"},
	} {
		t.Run(name, func(t *testing.T) {
			fay, _ := founder(t)
			join(t, fay, "mo", membership.Member)
			if c.damage == nil {
				check(t, os.Remove(fay.dir.Path(c.file)))
			} else {
				write(t, fay, c.file, c.damage(files(t, fay)[c.file]))
			}
			before := files(t, fay)
			_, err := Load(fay.dir)
			wantError(t, err, c.want)
			wantError(t, err, "\nhint: ")
			equal(t, errors.Is(err, fs.ErrNotExist), false)
			wantError(t, Create(fay.dir, "fay"), c.want)
			equal(t, files(t, fay), before)

			_, err = fay.Refresh()
			wantError(t, err, c.want)
			equal(t, len(fay.Roster().Members()), 2)
		})
	}
}

func TestUnfinishedLastLineIsMendedByTheNextWriter(t *testing.T) {
	for name, tear := range map[string]func(string) string{
		"torn":       func(s string) string { return s + s[:100] },
		"no newline": strings.TrimSpace,
	} {
		t.Run(name, func(t *testing.T) {
			fay, _ := founder(t)
			write(t, fay, store.Edits, tear(files(t, fay)[store.Edits]))
			write(t, fay, store.EditsSeen, files(t, fay)[store.EditsSeen]+`{"ms":1,"su`)
			wantRoster(t, fay, "fay:admin")
			join(t, fay, "mo", membership.Member)
			wantRoster(t, fay, "fay:admin mo:member")
		})
	}
}

func TestRefreshSeesAnotherProcess(t *testing.T) {
	command := local(t, "fay")
	daemon := load(t, command.dir)
	refresh := func(want bool) {
		t.Helper()
		changed, err := daemon.Refresh()
		check(t, err)
		equal(t, changed, want)
	}
	refresh(false)
	_, err := command.Found("acme", "", at(0))
	check(t, err)
	refresh(true)
	join(t, command, "mo", membership.Member)
	refresh(true)
	wantRoster(t, daemon, "fay:admin mo:member")

	roster := daemon.Roster()
	write(t, command, store.Edits, files(t, command)[store.Edits])
	refresh(false)
	equal(t, daemon.Roster() == roster, true)

	check(t, command.Leave())
	refresh(true)
	equal(t, daemon.Key(), command.Key())
}

func TestReaderWithoutTheLockSeesNoDamage(t *testing.T) {
	fay, _ := founder(t)
	var readers sync.WaitGroup
	done := make(chan struct{})
	defer readers.Wait()
	defer close(done)
	readers.Go(func() {
		for {
			select {
			case <-done:
				return
			default:
			}
			if _, err := fay.Refresh(); err != nil {
				t.Error(err)
			}
		}
	})
	for range 5 {
		join(t, fay, "mo", membership.Member)
		wantRoster(t, fay, "fay:admin mo:member")
		check(t, fay.Leave())
		_, err := fay.Found("acme", "", at(0))
		check(t, err)
	}
}

func TestFoundDoesNotStoreTheRoot(t *testing.T) {
	fay, recoveryKey := founder(t)
	root, err := membership.ParseRecoveryKey(recoveryKey)
	check(t, err)
	equal(t, fay.Roster().Collective(), membership.KeyOf(root))
	equal(t, []string{fay.Name(), fay.CollectiveName()}, []string{"fay", "acme"})
	for name, content := range files(t, fay) {
		if strings.Contains(content, hex.EncodeToString(root.Seed())) || strings.Contains(content, recoveryKey) {
			t.Errorf("%s holds the root key", name)
		}
	}
	_, err = fay.Found("other", "", at(0))
	wantError(t, err, `already in the team "acme"`)
	_, err = local(t, "ana").Found("a\nb", "", at(0))
	wantError(t, err, "bad team name")
}

func TestFailedEnterLeavesTheStoreAsItWas(t *testing.T) {
	fay, _ := founder(t)
	_, ticket := invite(t, fay, membership.Member, 1)
	mo := local(t, "laptop")
	before := files(t, mo)
	wantError(t, mo.Enter(ticket, fay.Roster().Edits(), at(1)), "does not make this machine a member")
	equal(t, files(t, mo), before)

	edits, err := fay.Redeem(mo.Key(), ticket.Secret, "mo", at(1))
	check(t, err)
	clear := obstruct(t, mo, store.Edits)
	wantError(t, mo.Enter(ticket, edits, at(1)), "saving the team")
	equal(t, files(t, mo), before)
	equal(t, load(t, mo.dir).Roster() == nil, true)

	// What a crash before the commit leaves behind does no harm.
	clear()
	write(t, mo, store.Edits, "left over\n")
	for range 2 {
		check(t, mo.Enter(ticket, edits, at(1)))
		wantRoster(t, mo, "fay:admin mo:member")
	}
	equal(t, mo.Name(), "mo")

	other, _ := founder(t)
	wantError(t, other.Enter(ticket, edits, at(1)), "already in the team")
}

func TestLeaveMakesANewKeyAndForgetsTheTeam(t *testing.T) {
	fay, _ := founder(t)
	_, ticket := invite(t, fay, membership.Member, 1)
	old := fay.Key()
	check(t, fay.Leave())
	equal(t, []bool{fay.Key() == old, fay.Roster() == nil, len(files(t, fay)) == 2}, []bool{false, true, true})
	equal(t, load(t, fay.dir).Name(), "fay")
	wantError(t, fay.Leave(), "in no team")
	_, err := fay.Redeem(membership.Key{1}, ticket.Secret, "mo", at(1))
	wantError(t, err, "does not know this ticket")
}

func TestDefaultName(t *testing.T) {
	for host, want := range map[string]string{
		"Ana's MacBook Pro.local": "anas-macbook-pro", "ci-7.example.com": "ci-7", "": "node", "ALL": "node", "日本": "node",
		strings.Repeat("a", 31) + "-b": strings.Repeat("a", 31),
	} {
		equal(t, DefaultName(host), want)
	}
}
