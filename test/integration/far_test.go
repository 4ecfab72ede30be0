package integration

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"meshd/test/internal/testbed"
)

// BenchmarkFar times "meshd stop all" among machines that are 80 ms apart: a relay, and
// laptops that are each behind a NAT. The section "far" of test/bench prints its figures.
func BenchmarkFar(b *testing.B) {
	b.Run("3", func(b *testing.B) { stopFromAfar(b, 3, 0, 40) })
	b.Run("5", func(b *testing.B) { stopFromAfar(b, 5, 0, 40) })
	b.Run("lossy", func(b *testing.B) { stopFromAfar(b, 5, 2, 200) })
	b.Run("25", func(b *testing.B) { stopFromAfar(b, 25, 0, 30) })
}

// stopFromAfar reports how many round trips a stop takes beyond the program's start, if so many percent of all packets are lost.
func stopFromAfar(b *testing.B, machines, loss, runs int) {
	const roundTrip, rest = 80 * time.Millisecond, 400 * time.Millisecond
	w := testbed.NewInternet(b, programs)
	w.Spread(roundTrip)
	r := foundOn(w, testbed.Cone)
	laptops := []*testbed.Node{r.ana, r.ben}
	for len(laptops) < machines-1 {
		n := r.arrive(testbed.Cone, fmt.Sprint("m", len(laptops)))
		crewOn(n)
		laptops = append(laptops, n)
	}
	r.WaitConnected()
	r.Wait("the sender has punched its holes", func() bool {
		status := r.ana.Status()
		return !slices.ContainsFunc(laptops[1:], func(n *testbed.Node) bool { return status.Peer(n.Name).Via != "direct" })
	})
	for _, n := range append(laptops, r.vm) {
		n.Block(fmt.Sprint("numgen random mod 100 < ", loss))
	}
	timed := func(args ...string) time.Duration {
		time.Sleep(rest)
		began := time.Now()
		r.ana.Must(args...)
		return time.Since(began)
	}
	var starts, stops []time.Duration
	for range runs {
		starts = append(starts, timed("version"))
		stops = append(stops, timed("stop", "all", "from afar"))
		timed("resume", "all")
	}
	slices.Sort(starts)
	slices.Sort(stops)
	b.ReportMetric(float64(stops[runs/2]-starts[runs/2])/float64(roundTrip), "median-trips")
	b.ReportMetric(float64(stops[(runs*95+99)/100-1]-starts[runs/2])/float64(roundTrip), "p95-trips")
}
