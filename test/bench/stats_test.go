package main

import (
	"slices"
	"testing"
	"time"

	"meshd/test/bench/wire"
)

func series(n int, f func(i int) float64) []float64 {
	s := make([]float64, n)
	for i := range s {
		s[i] = f(i)
	}
	return s
}

func TestPercentileIsTheNearestRank(t *testing.T) {
	for _, c := range []struct {
		n, p int
		want float64
	}{{1, 50, 1}, {1, 99, 1}, {4, 50, 2}, {5, 50, 3}, {60, 99, 60}, {100, 99, 99}, {300, 99, 297}, {7, 0, 1}, {7, 100, 7}} {
		descending := series(c.n, func(i int) float64 { return float64(c.n - i) })
		if got := percentile(descending, c.p); got != c.want {
			t.Errorf("p%d of 1 to %d is %v, want %v", c.p, c.n, got, c.want)
		}
		if descending[0] != float64(c.n) {
			t.Error("the samples were reordered")
		}
	}
}

func TestRatioIgnoresAnOutlier(t *testing.T) {
	if got := ratio([]time.Duration{3, 900, 3}, []time.Duration{2, 2, 1}); got != 1.5 {
		t.Errorf("got %v, want 1.5", got)
	}
}

func TestLevelsOff(t *testing.T) {
	for name, c := range map[string]struct {
		value func(i int) float64
		want  bool
	}{
		"flat":              {func(int) float64 { return 40 }, true},
		"early rise":        {func(i int) float64 { return float64(min(i, 30)) }, true},
		"saw-tooth":         {func(i int) float64 { return float64(10 + i%10) }, true},
		"steady leak":       {func(i int) float64 { return float64(100 + i) }, false},
		"leaking saw-tooth": {func(i int) float64 { return float64(10 + i%10 + i/10) }, false},
	} {
		if got := levelsOff(series(90, c.value)); got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestALineThatOneReceiverLacksHasNoArrival(t *testing.T) {
	last, missing := lastArrivals(wire.Lines{First: 5, Count: 3}, []map[int]wire.Instant{{5: 10, 6: 20}, {5: 12}})
	if want := []wire.Instant{12, 0, 0}; !slices.Equal(last, want) || missing != 3 {
		t.Errorf("got %v with %d missing, want %v with 3", last, missing, want)
	}
}
