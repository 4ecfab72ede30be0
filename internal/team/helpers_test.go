package team

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"meshd/internal/store"
	"meshd/membership"
)

// at is a time on the tests' one day.
func at(hour int) time.Time { return time.Date(2030, 1, 1, hour, 0, 0, 0, time.UTC) }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("-want +got:\n%s", diff)
	}
}

func wantError(t testing.TB, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got error %v, want one with %q", err, text)
	}
}

func local(t testing.TB, name string) *Team {
	t.Helper()
	dir := store.Dir(t.TempDir())
	check(t, Create(dir, name))
	return load(t, dir)
}

func load(t testing.TB, dir store.Dir) *Team {
	t.Helper()
	team, err := Load(dir)
	check(t, err)
	return team
}

// founder returns fay, who founded acme at midnight.
func founder(t testing.TB) (fay *Team, recoveryKey string) {
	t.Helper()
	fay = local(t, "laptop")
	recoveryKey, err := fay.Found("acme", "Fay", at(0))
	check(t, err)
	return fay, recoveryKey
}

// invite returns a ticket that lasts from 01:00 to 03:00.
func invite(t testing.TB, admin *Team, role membership.Role, uses int) (Invite, membership.Ticket) {
	t.Helper()
	inv, ticket, err := admin.Invite(role, 2*time.Hour, uses, []string{"/ip4/192.0.2.1/tcp/7433"}, at(1))
	check(t, err)
	return inv, ticket
}

func join(t testing.TB, admin *Team, name string, role membership.Role) *Team {
	t.Helper()
	_, ticket := invite(t, admin, role, 1)
	joiner := local(t, name)
	edits, err := admin.Redeem(joiner.Key(), ticket.Secret, name, at(1))
	check(t, err)
	check(t, joiner.Enter(ticket, edits, at(1)))
	return joiner
}

func hear(t testing.TB, to, from *Team, now time.Time) {
	t.Helper()
	_, err := to.Add(from.Roster().Edits(), now)
	check(t, err)
}

func change(t testing.TB, team *Team, c Change, now time.Time) Outcome {
	t.Helper()
	out, err := team.Change(c, now)
	check(t, err)
	return out
}

// wantRoster checks the roster in memory and after a restart.
func wantRoster(t testing.TB, team *Team, want string) {
	t.Helper()
	for _, team := range []*Team{team, load(t, team.dir)} {
		var words []string
		for _, e := range team.Roster().Members() {
			words = append(words, e.Name+":"+string(e.Role))
		}
		equal(t, strings.Join(words, " "), want)
	}
}

// files returns the content of a store's files, by name.
func files(t testing.TB, team *Team) map[string]string {
	t.Helper()
	entries, err := os.ReadDir(string(team.dir))
	check(t, err)
	content := map[string]string{}
	for _, e := range entries {
		if !e.IsDir() {
			data, err := os.ReadFile(team.dir.Path(e.Name()))
			check(t, err)
			content[e.Name()] = string(data)
		}
	}
	return content
}

func write(t testing.TB, team *Team, name, content string) {
	t.Helper()
	check(t, store.Replace(team.dir.Path(name), []byte(content)))
}

// obstruct makes writes to a file fail, even for root, until clear is called.
func obstruct(t testing.TB, team *Team, name string) (clear func()) {
	t.Helper()
	path, old := team.dir.Path(name), files(t, team)[name]
	check(t, store.Remove(path))
	check(t, os.MkdirAll(path+"/x", 0o700))
	return func() {
		check(t, os.RemoveAll(path))
		write(t, team, name, old)
	}
}
