package mesh

import (
	"testing"
	"time"
)

func TestIdleLinkLastsWhileItIsAliveAndNoLonger(t *testing.T) {
	onFakeClock(t, 2, func(t *testing.T, n []*node) {
		a, b, p := pairOverProxy(t, n)
		time.Sleep(10 * time.Minute)
		if got := a.story(b); len(got) != 1 {
			t.Errorf("events = %v, want the one connection", got)
		}
		p.partition()
		time.Sleep(slowestNotice)
		if a.sees(b) || b.sees(a) {
			t.Errorf("a dead link is still listed after %v", slowestNotice)
		}
	})
}

func TestSilentStrangerIsDroppedWhenItsTimeIsUp(t *testing.T) {
	onFakeClock(t, 1, func(t *testing.T, n []*node) {
		s := visit(t, n[0].start())
		time.Sleep(greetTimeout - time.Second)
		if s.conn.IsClosed() {
			t.Error("the stranger was dropped early")
		}
		time.Sleep(time.Second + 2*tick)
		if !s.conn.IsClosed() {
			t.Error("the stranger is still connected")
		}
	})
}
