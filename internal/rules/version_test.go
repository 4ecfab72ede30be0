package rules

import (
	"crypto/ed25519"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"meshd/membership"
)

type team struct {
	t *testing.T
	*membership.Roster
	ana ed25519.PrivateKey
}

func newTeam(t *testing.T) team {
	_, root, _ := ed25519.GenerateKey(nil)
	_, ana, _ := ed25519.GenerateKey(nil)
	m := team{t, membership.NewRoster(membership.KeyOf(root), nil), ana}
	return m.with(m.Admit(root, membership.KeyOf(ana), "ana", membership.Admin))
}

func (m team) with(e membership.Edit, err error) team {
	if err != nil {
		m.t.Fatal(err)
	}
	m.Roster = m.With(e)
	return m
}

func (m team) apply(file string) team {
	content, err := Encode(m.Roster, file, time.Now())
	if err != nil {
		m.t.Fatal(err)
	}
	return m.with(m.SetRules(m.ana, content))
}

func TestYearsOfVersionsStaySmallAndGiveTheFileBack(t *testing.T) {
	m, file := newTeam(t), "\ufeff# é\r\n"+many(200)+"# no line end"
	for week := range 2 * 52 {
		file = strings.Replace(file, fmt.Sprintf("'program%d'", week), fmt.Sprintf("'other%d'", week), 1)
		if m = m.apply(file); OfTeam(m.Roster).File != file {
			t.Fatalf("in week %d the file is %.200q", week, OfTeam(m.Roster).File)
		}
	}
	size := 0
	for _, e := range m.Edits() {
		size += len(e.Bytes())
	}
	if size > 100<<10 {
		t.Errorf("the roster takes %d bytes", size)
	}
	if _, err := m.Find("meshd-rules"); err == nil || len(m.Members()) != 1 || len(m.Passes()) > 0 {
		t.Error("a version passes for a member")
	}
}

func TestOfTwoVersionsAtOnceOneHasLostUnlessTheyAreTheSame(t *testing.T) {
	base := newTeam(t).apply(many(1))
	one := base.apply(many(2))
	both := func(file string) Set { return OfTeam(one.With(base.apply(file).Edits()...)) }
	if s := both(many(3)); len(s.Lost) != 1 || s.Lost[0].By != "ana" || s.Is(s.Lost[0].Version) {
		t.Errorf("got %+v", s)
	}
	if s := both(many(2)); len(s.Lost) > 0 || len(s.Copies) != 1 || !s.Is(OfTeam(one.Roster).Version) {
		t.Errorf("got %+v", s)
	}
}

func TestAVersionThatCannotBeReadIsAProblemAndCanBeReplaced(t *testing.T) {
	for _, content := range []string{`1`, `{"steps":1}`, `{"changes":"AAAA"}`} {
		m := newTeam(t)
		m = m.with(m.SetRules(m.ana, json.RawMessage(content)))
		if s := OfTeam(m.Roster); len(s.Problems) != 1 || len(OfTeam(m.apply(many(1)).Roster).Rules) != 1 {
			t.Errorf("%s gives %+v", content, s)
		}
	}
}
