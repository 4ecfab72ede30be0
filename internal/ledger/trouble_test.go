package ledger_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"meshd/admission"
	"meshd/internal/ledger"
	"meshd/internal/store"
)

func TestAPauseFromTheEndOfTimeCannotSpoilAResume(t *testing.T) {
	ana, ben, cy := acme(t)
	grant := func(m *member) string {
		entry, _ := m.Team().Roster().Member(m.Team().Key())
		return entry.Grant.String()
	}
	cy.now, ben.now = ana.now.Add(time.Hour), time.UnixMilli(1<<47)
	const fields = `"class":"steer","kind":"pause","to":"all","grant":%q`
	ana.Offer(cy.seal(fmt.Sprintf(fields, strings.Repeat("0", 64))), ben.seal(fmt.Sprintf(fields, grant(ben))))
	ana.wantLogged(1)
	ana.wantRefusals("over a year ahead")
	if r := ana.send(resume()); len(r.Ends) > 0 {
		t.Errorf("the resume ends %v, and is kept until %d", r.Ends, r.Outlast)
	}
}

func TestALineThatIsNotInForceSaysSo(t *testing.T) {
	ana := alone(t, "ana")
	blocker := ana.Store.Path("messages", ".admitted.jsonl.new")
	must(t, os.MkdirAll(blocker, 0o700))
	sent, err := ana.Send(t.Context(), pause())
	if len(sent) != 1 || err == nil || ana.Local(nil).Unwritten == nil {
		t.Fatalf("sent %d, with the error %v; unwritten: %v", len(sent), err, ana.Local(nil).Unwritten)
	}
	must(t, os.Remove(blocker))
	must(t, ana.Round(t.Context()))
	must(t, ana.Local(nil).Unwritten)
	ana.wantInForce(sent...)
}

func TestSettingsThatAreBeingSavedStayInForce(t *testing.T) {
	ana := alone(t, "ana")
	ana.WriteFile(store.Config, `private_paths = ["/secret"]`)
	must(t, ana.Sync(t.Context()))
	ana.WriteFile(store.Config, "")
	must(t, ana.Sync(t.Context()))
	if got := ana.ReadFile(store.Private); got != "/secret" {
		t.Errorf("in mid-save the private folders are %q", got)
	}
	ana.wait(ledger.SaveWait)
	if got := ana.ReadFile(store.Private); got != "/secret" || !ana.Config().Lost {
		t.Errorf("settings that stay empty leave the private folders %q", got)
	}
	ana.WriteFile(store.Config, "private_paths = []")
	must(t, ana.Sync(t.Context()))
	if got := ana.ReadFile(store.Private); got != "" {
		t.Errorf("settings with no private folders leave %q", got)
	}
}

func TestALagThatTheHookLacksIsNotConfirmed(t *testing.T) {
	ana, ben, _ := acme(t)
	ben.now = ana.now.Add(-3 * time.Minute)
	sent := ben.send(pause())
	ana.Offer(sent.Raw)
	blocker := ana.Store.Path("messages", ".admitted.jsonl.new", "x")
	must(t, os.MkdirAll(blocker, 0o700))
	if err := ana.NoteClock(t.Context(), sent.Sender, 3*time.Minute); err == nil {
		t.Fatal("the admissions were written")
	}
	if r := ana.Local(nil).Receipt(ana.Line(sent.Hash)); r.State != admission.Deferred {
		t.Errorf("the receipt says %s", r.State)
	}
	must(t, errors.Join(os.RemoveAll(filepath.Dir(blocker)), ana.Round(t.Context())))
	if r := ana.Local(nil).Receipt(ana.Line(sent.Hash)); r.State != admission.Confirmed || r.Lag == 0 {
		t.Errorf("with room on the disk, the receipt says %+v", r)
	}
}
