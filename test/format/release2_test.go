package format

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/google/go-cmp/cmp"

	"meshd/internal/agents/brake"
	"meshd/internal/client"
	"meshd/internal/history"
	"meshd/internal/peers"
	"meshd/internal/status"
	"meshd/internal/store"
	"meshd/internal/sys"
	"meshd/internal/web"
	"meshd/steer"
	"meshd/test/fixture"
)

const release2 = "testdata/release2"

// midStop returns a copy of the store of release 2, some minutes into its stop and not yet opened.
func midStop(t *testing.T) *fixture.Machine {
	return copyOf(t, release2, time.Date(2026, 12, 31, 1, 0, 0, 0, time.UTC))
}

// upgraded returns that store after a round, which is the first thing that a daemon does.
func upgraded(t *testing.T) (*fixture.Machine, *client.Client) {
	m := midStop(t)
	must(t, open(m))
	must(t, m.Round(t.Context()))
	return m, client.New(m.Ledger, m.Home())
}

func wantLines(t *testing.T, got []string, want string) {
	t.Helper()
	if diff := cmp.Diff(strings.Split(strings.TrimSpace(want), "\n"), got); diff != "" {
		t.Error(diff)
	}
}

func TestRelease2sTeamAndSettingsOpenWhole(t *testing.T) {
	m, _ := upgraded(t)
	var got []string
	for _, e := range m.Shared().Members() {
		got = append(got, fmt.Sprint(e.Name, " is ", e.Role))
	}
	for _, e := range m.Shared().Passes() {
		got = append(got, e.Name+" is a pass")
	}
	invites, err := m.Team().Invites(m.Now())
	must(t, err)
	for _, v := range invites {
		got = append(got, fmt.Sprintf("invite for %s, used %d of %d", v.Role, v.Used, v.Uses))
	}
	got = append(got, fmt.Sprint("stops may ", m.Config().Stops(), ", history lasts ", m.Config().History()))
	wantLines(t, got, `
ana is admin
ben is steer
cy is member
ci is a pass
invite for member, used 1 of 3
stops may kill, history lasts 720h0m0s`)

	token, err := web.Token(t.Context(), m.Store, web.Full, false)
	if must(t, err); token != strings.TrimSpace(string(read(t, release2+"/store/web/token"))) {
		t.Error("the page has a new token")
	}
	for _, file := range []string{store.FormatFile, store.Config, store.Key, store.Collective, store.Edits, store.Log} {
		if !bytes.Equal(read(t, m.Store.Path(file)), read(t, release2+"/store/"+file)) {
			t.Errorf("opening changed %s", file)
		}
	}
}

func TestRelease2sLinesSessionsAndReceiptsOpenWhole(t *testing.T) {
	m, c := upgraded(t)
	s, err := c.Look(t.Context())
	must(t, err)
	var got []string
	for _, h := range m.Lines() {
		l := s.Fate(h)
		got = append(got, fmt.Sprintf("%s: %s %s %q is %s", l.From, l.Verb(), l.To, l.Text, l.State))
		if s.Receipts = peers.SavedReceipts(m.Store, h.ID).Of(h.ID); len(s.Receipts) > 0 {
			for _, r := range s.Report(h).Machines {
				got = append(got, fmt.Sprintf("  %s %s, doubt upgrade %v", r.Name, r.State, r.Doubted("upgrade")))
			}
		}
	}
	refusals, err := m.Refusals()
	must(t, err)
	for _, r := range refusals {
		got = append(got, fmt.Sprint("refused ", r.Kind, ": ", r.Reason))
	}
	var sessions []string
	for _, v := range status.Sessions(s.Machines(), true) {
		sessions = append(sessions, fmt.Sprintf("%s@%s %s lane=%s repo=%s stopped=%v private=%v", v.ID, v.Machine, v.State, v.Lane, v.Repo, v.Stopped, v.Private))
	}
	slices.Sort(sessions)
	wantLines(t, append(got, sessions...), `
ben: pause all "deploying" is resumed
ben: resume all "deployed" is admitted
ana: veto repo:acme/shop "release freeze" is admitted
  ana confirmed, doubt upgrade false
  ben confirmed, doubt upgrade true
  cy confirmed, doubt upgrade true
  ci pending, doubt upgrade false
ben: veto all "no shell" is lifted
ben: lift all "" is admitted
ben: pause lane:OPS-9 "the build is broken" is admitted
cy: pause all "a member's" is refused
cy: tell lane:OPS-152/review "check the retry logic" is admitted
cy: tell all "lunch at one: café" is admitted
ana: tell free@here "not shown yet" is admitted
ben: stop lane:OPS-152/build "production is down" is admitted
refused pause: the sender's role was member, and a pause needs steer or admin
bens@ben working lane= repo= stopped=false private=false
builder@ana working lane=OPS-152/build repo=acme/shop stopped=true private=false
done@ana ended lane= repo=acme/shop stopped=false private=false
free@ana working lane= repo=acme/shop stopped=false private=false
private@ana working lane= repo= stopped=false private=true`)
}

func TestRelease2sHistoryOpensWholeAndIsNotRecordedTwice(t *testing.T) {
	m, c := upgraded(t)
	must(t, c.Record(t.Context()))
	events, _, err := c.History(t.Context(), history.Window{Since: m.Now().Add(-time.Hour)})
	must(t, err)
	var got []string
	for _, e := range events {
		got = append(got, strings.Join(strings.Fields(fmt.Sprintln(e.Event, e.Kind, e.From, e.To, e.How, e.Session, e.Tool, strings.Join(e.Commands, " "))), " "))
	}
	wantLines(t, got, `
member admin ana
member steer ben
member member cy
member guest ci
sent pause ben all
blocked pause ben all free Read
sent resume ben all
ended pause ben all resumed
sent veto ana repo:acme/shop
sent veto ben all
sent lift ben all
ended veto ben all lifted
sent pause ben lane:OPS-9
blocked veto ana repo:acme/shop free Bash git push origin main
sent stop ben lane:OPS-152/build
suspended stop ben lane:OPS-152/build builder`)
}

func TestTheHookEnforcesRelease2sStoreBeforeAndAfterAWriterOpensIt(t *testing.T) {
	shop := t.TempDir()
	must(t, os.CopyFS(shop, fstest.MapFS{
		".git/HEAD":   {Data: []byte("ref: refs/heads/main\n")},
		".git/config": {Data: []byte("[remote \"origin\"]\nurl = https://example.com/acme/shop.git\n")},
	}))
	wantAnswers(t, midStop, []answer{
		{event{Event: "pre-tool", Session: "builder", Tool: "Read"}, "production is down", "deploying"},
		{event{Event: "pre-tool", Session: "later", Lane: "OPS-9/test", Tool: "Read"}, "the build is broken", "production"},
		{event{Event: "pre-tool", Session: "free", Tool: "Bash", Command: "git push", Cwd: shop}, "release freeze", "no shell"},
		{event{Event: "pre-tool", Session: "free", Tool: "Bash", Command: "ls"}, "", "deny"},
		{event{Event: "pre-tool", Session: "private", Tool: "Read"}, "", "deny"},
		{event{Event: "prompt", Session: "free"}, "not shown yet", "lunch"},
		{event{Event: "prompt", Session: "private"}, "", "lunch"},
		{event{Event: "prompt", Session: "builder"}, "lunch at one: café", "retry logic"},
		{event{Event: "start", Session: "reviewer", Lane: "OPS-152/review/2"}, "check the retry logic", "lunch"},
	})
}

func TestACommandThatRelease2SuspendedStaysSoUntilTheResume(t *testing.T) {
	m := midStop(t)
	// A process of the test's takes the recorded one's place. It has no environment, so only the record ties it to the session.
	sleep := exec.Command("sleep", "60")
	sleep.Env = []string{}
	must(t, sleep.Start())
	t.Cleanup(func() { _, _ = sleep.Process.Kill(), sleep.Wait() })
	p, err := sys.Read(sleep.Process.Pid)
	must(t, err)
	must(t, p.Suspend())
	const recorded = `{"pid":299,"start":353400,"boot":"00000000","space":"4026532255"}`
	live := fmt.Sprintf(`{"pid":%d,"start":%d,"boot":%q,"space":%q}`, p.PID, p.Start, p.Boot, p.Space)
	m.WriteFile(store.Suspended, strings.Replace(m.ReadFile(store.Suspended), recorded, live, 1))

	must(t, open(m))
	b := brake.New(m.Store, m.Home(), m.Sessions())
	wantSuspended := func(want bool) {
		t.Helper()
		_, err := b.Apply(t.Context(), steer.Suspend, m.Now())
		must(t, err)
		now, err := sys.Read(p.PID)
		if must(t, err); now.Stopped != want || b.Holds() != want {
			t.Fatalf("suspended: %v, on record: %v, want %v", now.Stopped, b.Holds(), want)
		}
	}
	wantSuspended(true)
	m.Steer(steer.Order{Kind: steer.Resume})
	wantSuspended(false)
}
