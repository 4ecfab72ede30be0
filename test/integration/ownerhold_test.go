package integration

import (
	"strings"
	"testing"

	"meshd/test/internal/testbed"
)

func TestStatusAndTopSayThatAnOwnerHoldsAnotherMachine(t *testing.T) {
	t.Parallel()
	c := testbed.Local(t, programs)
	ana := c.Found("ana")
	ben := c.Join(ana, "ben", "member")
	c.WaitConnected()
	lifted := ana.Steer("pause", "all")
	ana.Steer("lift", lifted.ID)
	ben.Steer("stop", "here", "a private reason")

	const holds = "an owner's own stop or pause holds on ben"
	c.Wait("ana hears of it", func() bool { return strings.Contains(ana.Must("status").Stdout, holds) })
	status, top := ana.Must("status").Stdout, ana.Must("top").Stdout
	wantWords(t, "top", top, holds, "lift "+lifted.ID[:8])
	if strings.Contains(status, "no pause or standing veto") || strings.Contains(status+top, "private reason") {
		t.Errorf("ana sees:\n%s%s", status, top)
	}

	ben.Steer("resume", "here")
	c.Wait("ana hears of its end", func() bool { return strings.Contains(ana.Must("status").Stdout, "no pause or standing veto") })
}
