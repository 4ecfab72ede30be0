package mesh

import (
	"slices"
	"testing"
	"time"

	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"
)

// absence plays the dials to a member that went at the start, and returns their times and addresses.
func absence(c *contact, length time.Duration, lifeline, probed bool) (times []time.Duration, tried [][]ma.Multiaddr) {
	start := time.Unix(1e9, 0)
	addrs := must(parseAddrs([]string{"9.9.9.9", "192.168.1.5"}))
	c.tried = start
	c.lost(start, true, true)
	for now := start; now.Sub(start) < length; now = now.Add(50 * time.Millisecond) {
		if probed {
			c.seek(now)
		}
		if at, how := c.next(now, 1, lifeline); !at.After(now) {
			times, tried = append(times, now.Sub(start)), append(tried, c.likely(addrs, how, now))
			c.began(now, how)
			c.due, c.failures = time.Time{}, c.failures+1
		}
	}
	return times, tried
}

func TestAbsentMemberIsDialledEverLessAndNotAtHome(t *testing.T) {
	times, tried := absence(&contact{linked: true}, 3*time.Hour, false, false)
	late, quic := 0, 0
	for i, at := range times[1:] {
		if gap := at - times[i]; at < hopeTime && gap > steadyRedial || gap > min(slowestRedial, max(steadyRedial, at/2))+time.Second {
			t.Errorf("no dial for %v before %v", gap, at)
		}
		if at > 2*time.Minute {
			late, quic = late+1, quic+len(ma.FilterAddrs(tried[i+1], isQUIC))
			if slices.ContainsFunc(tried[i+1], manet.IsPrivateAddr) || len(tried[i+1]) == 0 {
				t.Errorf("after %v it dials %v", at, tried[i+1])
			}
		}
	}
	if late > 25 || quic > 18 || quic == 0 {
		t.Errorf("%d dials in three hours, %d over QUIC", late, quic)
	}
}

func TestSoughtMemberAndLifelineAreKnockedForWithoutEnd(t *testing.T) {
	for _, probed := range []bool{false, true} {
		office := ma.StringCast("/ip4/192.168.1.5/tcp/50123")
		times, tried := absence(&contact{linked: true, last: office}, time.Hour, !probed, probed)
		for i, at := range times[1:] {
			if gap := at - times[i]; gap > 3*time.Second || !slices.ContainsFunc(tried[i], manet.IsPrivateAddr) {
				t.Fatalf("probed %v: at %v, %v after dialling %v", probed, at, gap, tried[i])
			}
		}
		if last := times[len(times)-1]; last < time.Hour-3*time.Second {
			t.Errorf("probed %v: the last dial is at %v", probed, last)
		}
	}
}

func TestRedialIsCheapInAllWhileThereIsHope(t *testing.T) {
	now := time.Now()
	c, perSecond := contact{tried: now, hope: now, failures: 1000}, 0.0
	for rank := range 100 {
		at, _ := c.next(now, rank+1, false)
		perSecond += 1 / at.Sub(now).Seconds()
	}
	if perSecond > 5 {
		t.Errorf("100 absent members cost %.1f dials a second", perSecond)
	}
}
