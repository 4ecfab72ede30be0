package beat

import (
	"testing"
	"time"
)

func TestWorkThatBeganAtAnyTimeFallsOnTheSameBeat(t *testing.T) {
	noon := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	for after, want := range map[time.Duration]time.Duration{
		0:                       Step,
		time.Second:             Step,
		Step - time.Millisecond: 2 * Step,
		Step + time.Millisecond: 2 * Step,
	} {
		if got := after + Until(noon.Add(after), Step); got != want {
			t.Errorf("%v after a beat, the next is at %v, want %v", after, got, want)
		}
	}
}
