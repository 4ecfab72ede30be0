package gate_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"meshd/gate"
	"meshd/internal/session"
	"meshd/internal/store"
	"meshd/membership"
	"meshd/steer"
	"meshd/test/fixture"
)

func started(t *testing.T, m *fixture.Machine, a gate.Agent) *gate.Session {
	return try(try(gate.Open(string(m.Store))).Start(t.Context(), a))
}

func TestAPauseRefusesCallsButATeammatesNotInAPrivateFolder(t *testing.T) {
	ana, ben := fixture.New(t, "ana", time.Now), fixture.New(t, "ben", time.Now)
	ana.Found()
	ana.Admit(ben, membership.Member, 1)
	ben.WriteFile(store.Config, `private_paths = ["/personal"]`)
	ben.Restart()
	work, own := started(t, ben, gate.Agent{ID: "work", Dir: "/src"}), started(t, ben, gate.Agent{ID: "own", Dir: "/personal/blog"})
	ben.Offer(ana.Steer(steer.Order{Kind: steer.Pause, Text: "migrating"})[0].Raw)
	if refusal := try(work.Check(t.Context(), gate.Call{})); !strings.Contains(refusal, "migrating") {
		t.Errorf("the session at work got %q", refusal)
	}
	if refusal := try(own.Check(t.Context(), gate.Call{})); refusal != "" {
		t.Errorf("the private session got %q", refusal)
	}
}

func TestAParkedCallWaitsForTheResumeOrIsRefusedWhenItsContextEnds(t *testing.T) {
	m := fixture.New(t, "ana", time.Now)
	s := started(t, m, gate.Agent{ID: "s"})
	m.Steer(steer.Order{Kind: steer.Pause, Park: true})
	short, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if refusal := try(s.Check(short, gate.Call{})); refusal == "" {
		t.Error("the call was let through")
	}

	result := make(chan string)
	go func() { result <- try(s.Check(t.Context(), gate.Call{})) }()
	for tick := time.Tick(time.Millisecond); !session.Waiting(m.Store, "s"); {
		select {
		case refusal := <-result:
			t.Fatalf("the call did not wait, and got %q", refusal)
		case <-tick:
		}
	}
	m.Steer(steer.Order{Kind: steer.Resume})
	if refusal := <-result; refusal != "" {
		t.Errorf("after the resume: %q", refusal)
	}
}

func TestALineThatWaitedForTheLaneIsTakenOnce(t *testing.T) {
	m := fixture.New(t, "ana", time.Now)
	m.Steer(steer.Order{Kind: steer.Tell, To: steer.Address{Lane: "R"}, Text: "check the retries"})
	other, s := started(t, m, gate.Agent{ID: "other", Lane: "Q"}), started(t, m, gate.Agent{ID: "s", Lane: "R/review"})
	wrong, first, second := try(other.Take(t.Context())), try(s.Take(t.Context())), try(s.Take(t.Context()))
	if wrong != "" || !strings.Contains(first, "check the retries") || second != "" {
		t.Errorf("another lane took %q, and the session %q and then %q", wrong, first, second)
	}
}

func TestAPathIsJudgedFromTheFolderOfItsCall(t *testing.T) {
	m := fixture.New(t, "ana", time.Now)
	s := started(t, m, gate.Agent{ID: "s", Dir: "/src/shop"})
	m.Steer(steer.Order{Kind: steer.Veto, Text: "frozen", Paths: []string{"migrations/**"}})
	for dir, refused := range map[string]bool{"migrations": true, "/src/shop/migrations": true, "": false} {
		if refusal := try(s.Check(t.Context(), gate.Call{Paths: []string{"1.sql"}, Dir: dir})); (refusal != "") != refused {
			t.Errorf("in %q: %q", dir, refusal)
		}
	}
}

func TestOpenNamesAMissingStore(t *testing.T) {
	if _, err := gate.Open(t.TempDir()); err == nil || !strings.Contains(err.Error(), "there is no store") {
		t.Errorf("got %v", err)
	}
}

func TestALimitHoldsALoopOfResultsAndNotOneOfPrompts(t *testing.T) {
	m := fixture.New(t, "ana", time.Now)
	_, _, err := m.ApplyRules(t.Context(), "rule = [{name = 'runaway', repeats = 3}]", true)
	m.Must(err)
	s, call := started(t, m, gate.Agent{ID: "s"}), gate.Call{Tool: "shell", Command: "make"}
	fail := func() string { return try(s.Done(t.Context(), call, gate.Result{Failed: true})) }
	for range 4 {
		if heard := try(s.Prompted(t.Context())) + fail(); heard != "" {
			t.Fatalf("after a prompt the agent heard %q", heard)
		}
	}
	if heard := fail(); !strings.Contains(heard, "warning") {
		t.Errorf("the agent heard %q", heard)
	}
	fail()
	short, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if refusal := try(s.Check(short, call)); !strings.Contains(refusal, "3 repeats") {
		t.Errorf("the refusal is %q", refusal)
	}
}

func TestADialogLastsUntilTheNextCallAndTokensAreKept(t *testing.T) {
	m := fixture.New(t, "ana", time.Now)
	s := started(t, m, gate.Agent{ID: "s"})
	record := func() *session.Record { return try(session.NewTable(m.Store).Read(nil))[0] }
	m.Must(s.Dialog(t.Context(), gate.NeedsQuestion))
	m.Must(s.Tokens(t.Context(), 1200))
	if tokens, _ := record().Tokens(m.Store); record().Need(0).What != "question" || tokens != 1200 {
		t.Errorf("it needs %+v, and has used %d", record().Need(0), tokens)
	}
	if try(s.Check(t.Context(), gate.Call{})); record().Need(0).What != "" {
		t.Errorf("after the next call it needs %+v", record().Need(0))
	}
	if s.Dialog(t.Context(), "coffee") == nil || s.Tokens(t.Context(), -1) == nil {
		t.Error("nonsense was taken")
	}
}
