package main

import (
	"cmp"
	"slices"
	"time"
)

// percentile returns the least sample that p percent of them do not exceed.
func percentile[T cmp.Ordered](samples []T, p int) T {
	rank := (len(samples)*p + 99) / 100
	return slices.Sorted(slices.Values(samples))[max(rank, 1)-1]
}

func median[T cmp.Ordered](samples []T) T { return percentile(samples, 50) }

// ratio compares two medians.
func ratio(a, b []time.Duration) float64 { return float64(median(a)) / float64(median(b)) }

// thirds returns the median of each third of a series.
func thirds(series []float64) (first, middle, last float64) {
	n := len(series)
	return median(series[:n/3]), median(series[n/3 : 2*n/3]), median(series[2*n/3:])
}

// levelsOff reports whether the last third of a series is at most a tenth above
// the middle one. Medians pass over a saw-tooth and the peak of a restart.
func levelsOff(series []float64) bool {
	_, middle, last := thirds(series)
	return last <= 1.1*middle
}
