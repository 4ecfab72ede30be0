package reporter

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"meshd/steer"
)

func TestRoundsDoNotGoThroughAFullLogAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		team := running(t, "ana", "ben")
		ana, ben := team[0], team[1]
		ben.hook("prompt", "s")
		var lines [][]byte
		for _, h := range ana.host.Steer(append(slices.Repeat([]steer.Order{tellAll()}, few+1), pauseAll())...) {
			lines = append(lines, h.Raw)
		}
		ben.host.Offer(lines...)
		pass(time.Second)
		lap := ben.review.began
		for range 3 {
			must(t, ben.Round())
			pass(5 * time.Second)
		}
		if len(ben.review.lines) <= few || !ben.review.began.Equal(lap) {
			t.Errorf("a round began another lap of %d lines", len(ben.review.lines))
		}
		ben.hook("pre-tool", "s")
		if pass(time.Second); ben.review.began.Equal(lap) {
			t.Error("a session's change began no lap")
		}
	})
}

func TestAReviewOfTheSteersDoesNotProlongALap(t *testing.T) {
	r := review{lines: make([]*tracked, 10)}
	r.begin(true)
	r.left, r.all = 3, 3
	if r.begin(false); r.left != 10 || r.all != 3 {
		t.Errorf("%d lines are left, %d of them of any kind; want 10 and 3", r.left, r.all)
	}
}
