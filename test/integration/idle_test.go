package integration

import (
	"fmt"
	"testing"
	"time"

	"meshd/test/internal/testbed"
)

// BenchmarkIdle measures a team of five, all present and then with three absent
// for two minutes, and how soon the brake works after that. It takes twelve minutes.
func BenchmarkIdle(b *testing.B) {
	const settle, window = 2 * time.Minute, 3 * time.Minute
	measure := func(b *testing.B, phase string, nodes ...*testbed.Node) {
		time.Sleep(settle)
		var before [][2]int
		for _, n := range nodes {
			bytes, wakeUps := n.Cost()
			before = append(before, [2]int{bytes, wakeUps})
		}
		time.Sleep(window)
		for i, n := range nodes {
			bytes, wakeUps := n.Cost()
			b.ReportMetric(float64(bytes-before[i][0])/window.Hours()*24/1e6, phase+"-"+n.Name+"-MB/day")
			b.ReportMetric(float64(wakeUps-before[i][1])/window.Seconds(), phase+"-"+n.Name+"-wakeups/s")
		}
	}
	heal := func(b *testing.B, w *testbed.Internet, sender, far *testbed.Node) {
		sessions := crewOn(far)
		w.WaitConnected(sender, far)
		lift := far.Block("")
		sender.Send("pause", "all", "across the partition")
		time.Sleep(90 * time.Second)
		start := time.Now()
		lift()
		sessions.waitRefused(w.Cluster, "across the partition")
		b.ReportMetric(time.Since(start).Seconds(), "s-after-healing")
	}
	b.Run("NATs", func(b *testing.B) {
		r := foundRemotely(b, testbed.Cone)
		others := []*testbed.Node{r.arrive(testbed.Symmetric, "cy"), r.arrive(testbed.Cone, "dee"), r.ben}
		r.WaitConnected()
		measure(b, "present", r.ana, others[0], r.vm)
		for _, n := range others {
			n.Block("")
			n.Kill()
		}
		measure(b, "absent", r.ana, r.vm)
		heal(b, r.Internet, r.ana, r.arrive(testbed.Symmetric, "eli"))
	})
	b.Run("Public", func(b *testing.B) {
		w := testbed.NewInternet(b, programs)
		ana := w.Found("ana")
		ben := w.Join(ana, "ben", "steer")
		others := []*testbed.Node{w.Join(ana, "cy", "steer"), w.Join(ana, "dee", "steer"), w.Join(ana, "eli", "steer")}
		crewOn(ana, ben)
		w.WaitConnected()
		measure(b, "present", ana, ben)
		for _, n := range others {
			n.Block("")
			n.Kill()
		}
		measure(b, "absent", ana, ben)
		heal(b, w, ana, ben)
	})
}

// BenchmarkLaptop counts the wake-ups of a daemon behind a NAT, in a team of five, while its one
// agent works and then while that waits. The section "laptop" of test/bench prints its figures.
func BenchmarkLaptop(b *testing.B) {
	const window, callTime, settle = time.Minute, 5 * time.Second, 2 * time.Minute
	r := foundRemotely(b, testbed.Cone)
	r.arrive(testbed.Cone, "cy")
	laptop := r.arrive(testbed.Cone, "dee")
	r.WaitConnected()
	agent := laptop.Launch("claude", "shop")
	agent.Fire("SessionStart", "s")
	agent.Fire("UserPromptSubmit", "s")
	work := func(d time.Duration) {
		for i := range d / callTime {
			_, finish := agent.Call("s", "CLAUDECODE=1 CLAUDE_CODE_SESSION_ID=s", fmt.Sprintf("sleep 2 # %d", i))
			finish()
			time.Sleep(callTime - 2*time.Second)
		}
	}
	measure := func(phase string, spend func(time.Duration)) {
		_, before := laptop.Cost()
		began := time.Now()
		spend(window)
		_, after := laptop.Cost()
		b.ReportMetric(float64(after-before)/time.Since(began).Seconds(), phase+"-wakeups/s")
	}
	work(window / 2)
	measure("working", work)
	agent.Fire("Stop", "s")
	time.Sleep(settle)
	measure("idle", time.Sleep)
}
