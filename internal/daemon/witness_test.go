package daemon

import (
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"meshd/internal/beat"
	"meshd/internal/recorder"
)

func TestTheWitnessRestsWithNoSteerAndElseKeepsToTheBeat(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		var looks []time.Time
		var watching bool
		news, sent := make(chan struct{}), make(chan struct{}, 1)
		go paceLooks(t.Context(), sent, func() <-chan struct{} { return news }, func() (bool, bool) {
			mu.Lock()
			defer mu.Unlock()
			looks = append(looks, time.Now())
			return false, watching
		})
		// minute returns the looks of a minute, with or without a stream of news.
		minute := func(busy bool) (got []time.Time) {
			for range 600 {
				if time.Sleep(100 * time.Millisecond); busy {
					select {
					case news <- struct{}{}:
					default:
					}
				}
			}
			synctest.Wait()
			mu.Lock()
			defer mu.Unlock()
			got, looks, watching = looks, nil, true
			return got
		}
		if got := minute(true); len(got) != 1 {
			t.Errorf("with no steer it looked at %v", got)
		}
		raise(sent)
		first := time.Now().Add(recordStep)
		for _, step := range []time.Duration{recorder.LookStep, beat.Step} {
			got := minute(step == beat.Step)
			offBeat := slices.ContainsFunc(got, func(at time.Time) bool { return !at.Equal(first) && !at.Truncate(step).Equal(at) })
			if offBeat || len(got) < int(time.Minute/step) || step != beat.Step && !got[0].Equal(first) {
				t.Errorf("want a look every %v, got %v", step, got)
			}
		}
	})
}
