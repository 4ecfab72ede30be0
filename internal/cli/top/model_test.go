package top

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	"github.com/google/go-cmp/cmp"

	"meshd/internal/agents"
	"meshd/internal/status"
	"meshd/membership"
	"meshd/steer"
)

// teamOf returns n connected machines, m0 to m(n-1), with a session each.
func teamOf(n int) snapshot {
	s := snapshot{now: time.Unix(1_800_000_000, 0), collective: "acme", sharing: true, network: status.Network{Running: true}}
	for i := range n {
		s.members = append(s.members, status.Machine{
			Name: fmt.Sprint("m", i), Node: membership.Key{byte(i + 1)}, Role: "admin", Connected: true, Self: i == 0,
			Sessions: []status.Session{{ID: fmt.Sprint("s", i), Harness: "claude", Project: "shop", Lane: "OPS-1/review", State: "working", Seen: s.now, Listed: true}},
		})
	}
	return s
}

type desk struct {
	*model
	t    *testing.T
	sent chan request
}

func sit(t *testing.T, o Options, s snapshot) desk {
	d := desk{t: t, sent: make(chan request, queued)}
	d.model = newModel(o, d.sent)
	d.Update(s)
	return d
}

// press takes the names of keys, and text to type.
func (d desk) press(keys ...string) {
	named := map[string]rune{
		"enter": tea.KeyEnter, "esc": tea.KeyEscape, "tab": tea.KeyTab, "space": tea.KeySpace, "down": tea.KeyDown,
		"up": tea.KeyUp, "left": tea.KeyLeft, "end": tea.KeyEnd, "pgdown": tea.KeyPgDown, "backspace": tea.KeyBackspace,
	}
	for _, key := range keys {
		if code, ok := named[key]; ok {
			d.Update(tea.KeyPressMsg{Code: code})
			continue
		}
		for _, r := range key {
			d.Update(tea.KeyPressMsg{Code: r, Text: string(r)})
		}
	}
}

func (d desk) screen() string { return ansi.Strip(d.View().Content) }

func (d desk) shows(phrases ...string) {
	d.t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(strings.Join(strings.Fields(d.screen()), " "), phrase) {
			d.t.Errorf("no %q in:\n%s", phrase, d.screen())
		}
	}
}

func (d desk) hasSent(want ...steer.Order) {
	d.t.Helper()
	var got []steer.Order
	for len(d.sent) > 0 {
		got = append(got, (<-d.sent).order)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		d.t.Errorf("orders (-want +got):\n%s", diff)
	}
}

func TestKeysSendToTheRowThatThePromptNames(t *testing.T) {
	m1 := membership.Key{2}.String()
	for _, c := range []struct {
		keys  []string
		title string
		want  steer.Order
	}{
		{[]string{"end", "P"}, "PAUSE ALL sessions on 3 machines", steer.Order{Kind: steer.Pause}},
		{[]string{"p", "quiet", "tab", "space", "tab", "space", "tab", "space"}, "PAUSE ALL", steer.Order{Kind: steer.Pause, Text: "quiet", AlsoNew: true, Park: true, ForMS: 600_000}},
		{[]string{"j", "r"}, "RESUME every session on m0", steer.Order{Kind: steer.Resume, To: steer.Address{Node: steer.Here}}},
		{[]string{"jjj", "v", "nxo", "left", "backspace"}, "VETO every session on m1", steer.Order{Kind: steer.Veto, To: steer.Address{Node: m1}, Text: "no"}},
		{[]string{"jjjj", "p", "tab", "space"}, "PAUSE session s1 on m1", steer.Order{Kind: steer.Pause, To: steer.Address{Node: m1, Session: "s1"}, Park: true}},
		{[]string{"j", "T", "a", "space", "b"}, "TELL ALL", steer.Order{Kind: steer.Tell, Text: "a b"}},
	} {
		d := sit(t, Options{}, teamOf(3))
		d.press(c.keys...)
		d.shows(c.title)
		d.hasSent()
		d.press("enter")
		d.hasSent(c.want)
	}
}

func TestEscapeSendsNothing(t *testing.T) {
	d := sit(t, Options{}, teamOf(3))
	d.press("P", "oops", "esc", "enter")
	d.hasSent()
}

func TestPasteIsTextAndNeverKeys(t *testing.T) {
	d := sit(t, Options{}, teamOf(3))
	d.Update(tea.PasteMsg{Content: "R\r"})
	d.press("enter", "t")
	d.Update(tea.PasteMsg{Content: "one\rtwo\r\n"})
	d.hasSent()
	d.press("enter")
	d.hasSent(steer.Order{Kind: steer.Tell, Text: "one\ntwo"})
}

func TestBadTextKeepsThePromptOpen(t *testing.T) {
	d := sit(t, Options{}, teamOf(3))
	d.press("v", "enter")
	d.shows("the text is empty")
	d.Update(tea.PasteMsg{Content: strings.Repeat("x", steer.MaxText) + "y"})
	d.press("enter")
	d.shows("the limit is 4000", "xxy")
	d.hasSent()
}

func TestFailedSendIsShownAndKeepsItsText(t *testing.T) {
	d := sit(t, Options{}, teamOf(3))
	d.press("t", "hello", "enter")
	d.Update(outcome{serial: 1, unsent: errors.New("disk full")})
	d.shows("failed: disk full")
	d.press("t")
	d.shows("text: hello")
}

func TestResumeRefusesInAnAgentsShell(t *testing.T) {
	d := sit(t, Options{Agent: "claude"}, teamOf(3))
	for _, key := range []string{"r", "R"} {
		d.press(key)
		d.shows("belongs to a claude session", "ask your user")
		d.press("enter")
	}
	d.press("p", "enter")
	d.hasSent(steer.Order{Kind: steer.Pause})
}

func TestSelectionStaysOnItsRowWhenTheListChanges(t *testing.T) {
	d := sit(t, Options{}, teamOf(4))
	d.press("end", "up", "up")
	s := teamOf(4)
	s.members = slices.Delete(s.members, 1, 2)
	d.Update(s)
	d.shows("> s2 working", "→ s2@m2")

	s = teamOf(4)
	s.members[2].Sessions = nil
	d.Update(s)
	d.Update(s)
	d.press("p")
	d.shows("> s2 gone", "s2@m2 is gone")
	d.press("enter", "down")
	d.hasSent()
	d.Update(s)
	if d.shows("> m3"); strings.Contains(d.screen(), "gone") {
		t.Errorf("the row stays after the selection has left it:\n%s", d.screen())
	}
}

func TestMemberIsWarnedBeforeSteeringOthers(t *testing.T) {
	s := teamOf(2)
	s.members[0].Role = "member"
	d := sit(t, Options{}, s)
	d.press("P")
	d.shows("your role is member, so other machines will refuse this")
}

func TestTheBusiestComeFirstAndAFilterNarrows(t *testing.T) {
	s := teamOf(3)
	busy := &s.members[2].Sessions[0]
	busy.Calls, busy.Running = 40, []agents.Command{{Program: "psql", Since: s.now.Add(-3 * time.Minute)}}
	d := sit(t, Options{}, s)
	d.shows("s2 working 40 psql 3m")
	if screen := d.screen(); strings.Index(screen, "s2") > strings.Index(screen, "s0") {
		t.Errorf("the busy session is not first:\n%s", screen)
	}
	d.press("/", "PSQ", "enter")
	if d.shows("/PSQ", "→ s2@m2"); strings.Contains(d.screen(), "s0") {
		t.Errorf("the filter leaves s0:\n%s", d.screen())
	}
	d.press("esc", "?")
	d.shows("suspend its running commands")
	d.press("esc")
	d.shows("s0")
}

func TestStopAndLiftFromTheKeyboard(t *testing.T) {
	s := teamOf(2)
	s.lasting = []status.Line{{ID: "first", Kind: steer.Pause}, {ID: "second", Kind: steer.Pause, Stop: steer.Suspend}}
	requests := make(chan request, 2)
	d := sit(t, Options{}, s)
	d.requests = requests
	d.press("S", "enter", "l", "j", "l")
	d.shows("LIFT stop")
	d.press("enter")
	if stop, lift := (<-requests).order, (<-requests).order; stop.Verb() != "stop" || !stop.Park || !stop.AlsoNew || lift.Lifts != "second" {
		t.Errorf("sent %+v and %+v", stop, lift)
	}
}

func TestWhoNeedsAPersonComesBeforeTheBusiest(t *testing.T) {
	s := teamOf(3)
	s.members[0].Sessions[0].Calls = 40
	looping, waiting := &s.members[1].Sessions[0], &s.members[2].Sessions[0]
	looping.Repeats, looping.Limit, looping.Paused = 10, "runaway", true
	waiting.Needs, waiting.NeedsSince, waiting.Tokens = "approval", new(s.now.Add(-3*time.Minute)), new(int64(1_254_000))
	d := sit(t, Options{}, s)
	d.shows("s2 needs approval 3m 0 - 0 1.25M", "s1 paused: runaway 0 - 10 unknown", "1 needs a person, 1 at a limit")
	if screen := d.screen(); strings.Index(screen, "s2") > strings.Index(screen, "s1") || strings.Index(screen, "s1") > strings.Index(screen, "s0") {
		t.Errorf("the order is wrong:\n%s", screen)
	}
}
