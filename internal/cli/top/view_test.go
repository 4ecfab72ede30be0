package top

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"meshd/admission"
	"meshd/internal/status"
	"meshd/steer"
)

// incident has the given text wherever another machine or a person can put one.
func incident(machines int, text string) snapshot {
	s := teamOf(machines)
	s.collective, s.members[1].Name = text, text
	session := &s.members[1].Sessions[0]
	session.Project, session.Lane, session.Harness, session.State = text, text, text, text
	pause := status.Line{ID: text, Kind: steer.Pause, From: text, To: "all", Text: text, Time: s.now, Expires: s.now.Add(30 * time.Minute), State: "admitted"}
	s.lasting = []status.Line{pause}
	s.newest = []status.Line{{Kind: steer.Kind(text), To: text, State: "refused", Reason: text, Time: s.now}, pause}
	return s
}

// reportOf has every machine confirm but the last, which is in the given state.
func reportOf(s snapshot, last admission.State, reason string) *status.Report {
	r := &status.Report{ID: "7f3a9c21", Kind: steer.Pause, Expires: s.now.Add(time.Hour), Notes: []string{reason}}
	for _, m := range s.members {
		r.Machines = append(r.Machines, status.MachineReceipt{Name: m.Name, Node: m.Node, State: admission.Confirmed, Outcome: status.OK, Connected: true})
	}
	r.Outcome = map[admission.State]status.Outcome{admission.Confirmed: status.OK, admission.Refused: status.Failed, status.Pending: status.Unsure}[last]
	m := &r.Machines[len(r.Machines)-1]
	m.State, m.Reason, m.Outcome = last, reason, r.Outcome
	return r
}

func TestOrdinaryWindowShowsEverything(t *testing.T) {
	sit(t, Options{}, incident(3, "ben")).shows("3 of 3 machines connected", "s2 working just now claude shop OPS-1/review",
		"pause all by ben 30m left ben", "refused (ben)", "p pause r resume v veto t tell → all", "P pause ALL")
}

func TestAnyTextInAnyWindowFitsAndIsInert(t *testing.T) {
	styles := regexp.MustCompile(`\x1b\[(1|2|7;1|32|33|31;1|)m`)
	for _, text := range []string{"\x1b]0;x\a\x1b[2J\x1b[8m\r\n\u009b\u202e\xff", strings.Repeat("日本語👩‍👩‍👧e\u0301", 20)} {
		s := incident(30, text)
		s.network.Trouble, s.err = text, errors.New(text)
		d := sit(t, Options{Colour: true}, s)
		d.press("P", "enter", "jjj")
		d.Update(outcome{serial: 1, report: reportOf(s, admission.Refused, text)})
		for _, key := range []string{"j", "tab", "tab", "tab", "tab", "t", "esc", "r", "esc", "p", "tab"} {
			d.press(key)
			d.Update(tea.PasteMsg{Content: text})
			for _, size := range [][2]int{{80, 24}, {1, 1}, {2, 2}, {7, 3}, {20, 5}, {41, 8}, {200, 60}, {80, 4}} {
				d.Update(tea.WindowSizeMsg{Width: size[0], Height: size[1]})
				lines := strings.Split(styles.ReplaceAllString(d.View().Content, ""), "\n")
				if len(lines) != size[1] {
					t.Fatalf("%v after %s: %d lines", size, key, len(lines))
				}
				for _, line := range lines {
					if ansi.StringWidth(line) > size[0] || strings.ContainsFunc(line, func(r rune) bool { return !unicode.IsGraphic(r) }) {
						t.Fatalf("%v after %s: %q", size, key, line)
					}
				}
			}
		}
	}
}

func TestWideCharactersKeepTheColumnsInLine(t *testing.T) {
	s := teamOf(2)
	s.members[1].Sessions[0].Project = "日本語のプロジェクト名前です"
	var columns []int
	for line := range strings.SplitSeq(sit(t, Options{}, s).screen(), "\n") {
		if before, _, ok := strings.Cut(line, "OPS-1"); ok {
			columns = append(columns, ansi.StringWidth(before))
		}
	}
	if len(columns) != 2 || columns[0] != columns[1] {
		t.Errorf("the lanes start in columns %v", columns)
	}
}

func TestHundredMachinesScrollWithTheSelectionInSight(t *testing.T) {
	d := sit(t, Options{}, incident(100, "m1"))
	for i := range 100 {
		d.press("down")
		d.shows(fmt.Sprintf("> m%d ", i), "pause all by m1")
		d.press("down")
	}
	d.Update(tea.WindowSizeMsg{Width: 40, Height: 7})
	d.shows("> s99")
}

func TestOneBadReceiptAmongAHundredIsInSight(t *testing.T) {
	for state, want := range map[admission.State][]string{
		admission.Confirmed: {"ok: paused until"},
		admission.Refused:   {"failed: paused", "only 99 of 100", "m99 refused why"},
		status.Pending:      {"unsure: paused", "only 99 of 100", "m99 pending"},
	} {
		s := teamOf(100)
		d := sit(t, Options{}, s)
		d.press("P", "enter")
		d.Update(outcome{serial: 1, report: reportOf(s, state, "why")})
		d.shows(want...)
		d.press("tab", "end")
		d.shows("m98 confirmed", "of 102)")
	}
}

func TestEarlierReceiptsAreNotTakenForTheLatest(t *testing.T) {
	s := teamOf(2)
	d := sit(t, Options{}, s)
	d.press("P", "enter", "R", "enter")
	d.Update(outcome{serial: 1, report: reportOf(s, admission.Confirmed, "")})
	d.shows("Receipts: resume all", "sending…")
}

func TestNoColourLeavesTheSelectionVisible(t *testing.T) {
	colours := regexp.MustCompile(`\x1b\[[\d;]*3\d`)
	for _, colour := range []bool{true, false} {
		content := sit(t, Options{Colour: colour}, incident(3, "ben")).View().Content
		if colours.MatchString(content) != colour || !strings.Contains(content, "\x1b[7;1m> all") {
			t.Errorf("with colour %v: %q", colour, content)
		}
	}
}

func TestDaemonTroubleIsSaid(t *testing.T) {
	s := teamOf(2)
	s.members[1].Connected, s.members[1].Sessions[0].Stale = false, true
	s.network = status.Network{}
	sit(t, Options{}, s).shows("DAEMON DOWN", "meshd run", "m1 NOT CONNECTED", "s1 was working")
	s.network.Stuck = true
	sit(t, Options{}, s).shows("DAEMON NOT ANSWERING")
}
