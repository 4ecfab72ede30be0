package web

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

func TestTheHistoryGoesOnPastFiftyEventsAndLeadsToAStory(t *testing.T) {
	t.Parallel()
	needChromium(t)
	tm := newTeam(t)
	atWork(tm.ben, "billing", "82671e3d")
	s := tm.serveByDaemon(t).behindNginx()
	reason := strings.Repeat("the migration ran twice, ", 12) + "and this is the end of it"
	stop := tm.ana.Steer("stop", "all", reason)
	tm.ben.Steer("lift", stop.ID)
	for i := range 30 {
		s.call("/api/v1/steers", fmt.Sprintf(`{"kind":"pause","to":"lane:run%d@here","timeout":"0"}`, i))
	}
	tm.ana.Steer("resume", "all")
	b := open(t, s)
	b.waitText("#history", "run29@ana was resumed")
	b.wantNoText("#history", reason)
	b.click("#history li:last-child button")
	b.waitText("#history", reason, "Nothing older is kept")

	t.Log("the longer list stays live")
	tm.ben.Steer("veto", "all", "came later")
	b.waitText("#history", "came later", reason)

	_, err := chromedp.Call(b.ctx, emulation.SetTimezoneOverride, emulation.SetTimezoneOverrideParams{TimezoneID: "Asia/Tokyo"})
	check(t, err)
	b.click(fmt.Sprintf(`[aria-label="The story of %.8s"]`, stop.ID))
	b.waitText("#story", reason, "+09:00", "cy confirmed", "(sleep) suspended", "lifted by ben")
	b.press(kb.Escape)
	b.wait("the focus on the row's button", func() bool { return b.text("#history :focus") == "Story" })
}
