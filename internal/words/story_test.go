package words

import (
	"strings"
	"testing"
	"time"

	"meshd/internal/history"
	"meshd/steer"
)

func TestAStoryIsTrueOfLongTimesChangedClocksAndALapse(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Skip(err)
	}
	at := time.Date(2026, 10, 25, 0, 50, 0, 0, time.UTC)
	sent := history.Event{
		Time: at, Event: history.Sent, Line: "7f3a", Kind: "pause", From: "ben", To: "all",
		Message: &steer.Message{Node: "b", MS: at.UnixMilli(), Order: steer.Order{Kind: steer.Pause}},
	}
	confirmed, late, ended := sent, sent, sent
	confirmed.Event, confirmed.Machine = history.Confirmed, "ben"
	late.Event, late.Machine, late.Time = history.Confirmed, "cy", at.Add(20*time.Minute)
	ended.Event, ended.Machine, ended.Time, ended.How = history.Ended, "ana", at.Add(60*time.Hour), history.Lapsed
	events := history.Merge([]history.Event{confirmed, late, ended, sent})
	if !events[0].IsSteer() {
		t.Errorf("a %s comes before its steer", events[0].Event)
	}
	got := Story(sent.Line, events, nil, at.In(berlin))
	for _, want := range []string{"  02:50:00  ben", "02:10:00 +01:00  cy", "lapsed after 2d12h", "did not end it on ben"} {
		if !strings.Contains(got, want) {
			t.Errorf("want %q in\n%s", want, got)
		}
	}
}
