package web

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"meshd/test/internal/testbed"
)

const allStopped = "ana Stopped, ben Stopped, cy Stopped"

func TestAnIncidentFromAPhone(t *testing.T) {
	t.Parallel()
	needChromium(t)
	tm := newTeam(t)
	atWork(tm.ana, "shop", "4f1c9a07")
	command := atWork(tm.ben, "billing", "82671e3d")
	atWork(tm.cy, "website", "c05b7e64")
	tm.ben.Steer("veto", "all", "release freeze", "--command", "git push", "--for", "2h")
	b := open(t, tm.serveByDaemon(t))
	b.waitText("h1", "Agents are free to run")
	b.waitText("#sessions", "82671e3d@ben", "billing", "sleep", "c05b7e64@cy")
	b.wantNoGreen()
	b.look("free")

	// Nothing is sent without the confirmation, and all of it takes only the keyboard.
	b.press(kb.Tab + kb.Enter)
	b.waitText("dialog", "Stop every agent?")
	b.press(kb.Escape)
	b.waitFocus("stop")
	if log := tm.ana.Log(); len(log) != 1 {
		t.Fatalf("after Escape the log has %+v", log)
	}
	b.press(kb.Enter)
	b.press("something is hammering production")
	b.waitReady()
	b.look("confirm")
	wantSpoken(b, "dialog: Stop every agent?", "textbox: Reason (the team and its agents see it)", "button: Stop all")
	tm.cy.Freeze()
	b.press(kb.Enter)
	b.wait("two receipts", func() bool { return strings.Count(b.text("#machines .label"), "Stopped") == 2 })
	b.waitText("#machines li:first-child .title", "cy")
	b.waitText("#verdict", "Not everything is stopped", "2 of 3 machines", "Check cy", "something is hammering production")
	if state := command.State(); state != "suspended" {
		t.Fatalf("ben is green, and his command is %s", state)
	}
	b.look("waiting")
	tm.cy.Thaw()
	b.waitMachines(allStopped)
	b.waitText("h1", "Everything is stopped")
	b.waitText("#sessions", "(suspended)")
	b.waitText("#history", "ana sent a stop to all: something is hammering production")
	b.look("stopped")
	b.click(`#history [aria-label^="The story"]`)
	b.waitText("#story", "something is hammering production")
	b.look("story")
	b.click("#reader button")
	wantSpoken(b, "heading: Everything is stopped", "button: Resume all", "button: Stop the session 82671e3d@ben")

	// The culprit gets a stop of its own, which outlasts the general one.
	b.click(`[aria-label="Stop the session 82671e3d@ben"]`)
	b.click("#go")
	b.waitText("#outcome", "of 1 confirmed the stop")
	b.waitText("#stops", "stop 82671e3d@ben")
	b.click(`[aria-label^="Lift ana's stop of all"]`)
	b.click("#go")
	b.waitText("#verdict", "Not everything is stopped", "No stop or pause is for all agents")
	b.waitText("#outcome", "of 3 confirmed the lift")
	b.wantNoGreen()
	if state := command.State(); state != "suspended" {
		t.Fatalf("the culprit is %s", state)
	}
	b.look("some")

	b.click("#resume")
	b.click("#go")
	b.waitText("h1", "Agents are free to run")
	tm.Wait("the command goes on", func() bool { return command.State() == "running" })
	if got := tm.ben.Status().InForce; len(got) != 1 || got[0].Kind != "veto" {
		t.Errorf("in force: %+v, want only the veto", got)
	}
}

func wantSpoken(b tab, want ...string) {
	b.t.Helper()
	got := b.spoken()
	for _, item := range want {
		if !slices.Contains(got, item) {
			b.t.Errorf("a screen reader is not given %q, only %q", item, got)
		}
	}
	if slices.ContainsFunc(got, func(item string) bool { return strings.HasSuffix(item, ": ") }) {
		b.t.Errorf("something has no name: %q", got)
	}
}

func TestGreenEndsWhenItIsNoLongerKnown(t *testing.T) {
	t.Parallel()
	needChromium(t)
	tm := newTeam(t)
	atWork(tm.cy, "website", "c05b7e64")
	tm.ben.Steer("stop", "all", "sent from a terminal")
	b := open(t, tm.serve(t, tm.ana))
	b.waitMachines(allStopped)

	t.Log("a machine drops off, and its connections stay open")
	tm.cy.Freeze()
	b.waitMachines("cy Out of reach, ana Stopped, ben Stopped")
	b.waitText("h1", "Not everything is stopped")
	tm.cy.Kill()
	t.Log("its owner resumes meanwhile")
	tm.cy.Must("resume", "here")
	tm.cy.Start()
	b.waitMachines("cy Resumed, ana Stopped, ben Stopped")
	b.waitText("#machines li:first-child", "resumed by its owner (cy)")
	b.waitText("#machines li:first-child .time", ":")
	b.look("owner-resumed")
	b.click("#stop")
	b.click("#go")
	b.waitMachines(allStopped)

	t.Log("an agent starts with no hook")
	bare := tm.ben.Launch("claude", "shop", "--bare")
	b.waitMachines("ben Unguarded, ana Stopped, cy Stopped")
	b.look("unguarded")
	bare.Kill()
	b.waitMachines(allStopped)

	t.Log("the daemon hangs, and then dies, under meshd web")
	tm.ana.Freeze()
	b.waitText("#verdict", "Lost the daemon", "does not answer")
	b.wantNoGreen()
	tm.ana.Kill()
	b.waitText("#verdict", "Lost the daemon", "is not running")
	b.wantNoGreen()
	b.look("daemonless")
	tm.ana.Start()
	b.waitMachines(allStopped)
}

func TestThePageLosesTheDaemonThatServesIt(t *testing.T) {
	t.Parallel()
	needChromium(t)
	tm := newTeam(t)
	s := tm.serveByDaemon(t)
	tm.ana.Steer("stop", "all")
	b := open(t, s.behindNginx())
	b.waitMachines(allStopped)

	b.setOffline(true)
	b.waitText("h1", "This device is offline")
	b.wantNoText("body", "daemon")
	b.wantNoGreen()
	b.setOffline(false)
	b.waitMachines(allStopped)

	// The connection stays open and says nothing, as when a phone loses its signal.
	tm.ana.Freeze()
	b.waitText("#verdict", "Cannot reach meshd", "The network or meshd is down")
	b.wantNoGreen()
	// A stop that is slow says so, and does not seem to be cancelled.
	b.click("#stop")
	b.press("slow")
	b.waitReady()
	said := eval[[]string](b, `{
		go.click();
		const inDialog = [error.innerText, cancel.innerText];
		cancel.click();
		[...inDialog, notice.innerText];
	}`)
	if !strings.Contains(said[0], "Sending") || said[1] != "Close" || said[2] != said[0] {
		t.Errorf("the dialog, its button and then the page say %q", said)
	}
	tm.ana.Thaw()
	b.waitText("#stops", "slow")
	b.waitMachines(allStopped)

	tm.ana.Kill()
	b.waitText("#verdict", "Cannot reach meshd", "The proxy in front of it answers 502")
	b.wantNoGreen()
	b.look("lost")
	b.click("#stop")
	b.click("#go")
	b.waitText("#error", "may NOT have been sent")
	b.click("#cancel")
	tm.setWeb(strings.TrimPrefix(s.base(), "http://"))
	tm.ana.Start()
	b.waitMachines(allStopped)

	// A phone puts the page to sleep.
	eval[bool](b, `Object.defineProperty(document, 'hidden', {value: true, configurable: true}), document.dispatchEvent(new Event('visibilitychange'))`)
	b.wantNoGreen()
	eval[bool](b, `delete document.hidden, document.dispatchEvent(new Event('visibilitychange'))`)
	b.waitMachines(allStopped)
	if strings.Contains(tm.ana.Logs(), s.Token) {
		t.Error("the token is in the daemon's log")
	}
}

func TestMarkupStaysTextAndTheTokenStaysHere(t *testing.T) {
	t.Parallel()
	needChromium(t)
	tm := newTeam(t)
	const markup = `<img src=x onerror="document.title=1"><script>alert(1)</script>&amp;`
	tm.ben.Generic(testbed.Event{Event: "start", Session: "s", Cwd: "/work/<img src=y>"})
	tm.ben.Steer("veto", "all", markup+strings.Repeat("W", 300), "--tool", "<marquee>", "--key", "<i>")

	// Cy may not steer, and is reached through a proxy, under a path.
	s := tm.serve(t, tm.cy).behindNginx()
	b := open(t, s)
	b.waitText("#warnings", "cy has the role member")
	b.click("#stop")
	b.waitReady()
	b.press(markup + kb.Enter)
	b.waitMachines("ana Connected, ben Connected, cy Stopped")
	b.waitText("#stops", markup)
	b.waitText("#steers", markup, "<marquee>", "<i>")
	b.waitText("#sessions", "<img src=y>")
	b.waitText("#history", markup)
	if n := eval[int](b, `document.querySelectorAll('main img, main script, main marquee, li i').length`); n > 0 {
		t.Errorf("%d elements came out of texts", n)
	}
	b.look("markup")

	if got := eval[string](b, `location.href + document.cookie`); got != s.base()+"/" {
		t.Errorf("the address and the cookies are %q", got)
	}
	b.do(chromedp.Reload())
	b.waitText("#link", "Live")
	old := s.URL
	token := testbed.JSON[site](tm.cy, "web", "token", "--new").Token
	b.waitText("#verdict", "needs its token", "replaced")
	b.wantNoGreen()
	b.look("locked")
	paste := func(text string) {
		b.click("#token")
		_, err := chromedp.Call(b.ctx, input.InsertText, input.InsertTextParams{Text: text})
		check(t, err)
		b.press(kb.Enter)
	}
	paste("\u200b")
	b.waitText("#verdict", "There is no token in that")
	paste(fmt.Sprintf(" %s/#token=%s\u200b%s\u00a0", s.base(), token[:9], token[9:]))
	b.waitText("#link", "Live")

	t.Log("neither an old link nor another fragment takes the place of a good token")
	s.URL = old
	other := b.another(s)
	other.waitText("#notice", "The saved one is kept")
	other.waitText("#link", "Live")
	eval[string](b, `location.hash = 'machines'`)
	b.wait("the fragment to go", func() bool { return eval[string](b, `location.hash`) == "" })
	b.do(chromedp.Reload())
	b.waitText("#link", "Live")

	t.Log("what one tab forgets, the other has no more")
	other.click("#stop")
	b.click("#forget")
	b.waitText("dialog", "Forget the token on this device?")
	b.wantText("#link", "Live")
	b.send()
	other.waitText("h1", "needs its token")
	other.waitGone("dialog, #stop")
	b.do(chromedp.Reload())
	b.waitText("h1", "needs its token")
	paste("\ufeff" + token + "\u200e")
	other.waitText("#link", "Live")
}

// setOffline takes the network from the tab alone, or gives it back.
func (b tab) setOffline(offline bool) {
	b.t.Helper()
	_, err := chromedp.Call(b.ctx, network.EmulateNetworkConditionsByRule, network.EmulateNetworkConditionsByRuleParams{
		MatchedNetworkConditions: []*network.Conditions{{Offline: offline, DownloadThroughput: -1, UploadThroughput: -1}},
	})
	check(b.t, err)
	_, err = chromedp.Call(b.ctx, network.OverrideNetworkState, network.OverrideNetworkStateParams{Offline: offline, DownloadThroughput: -1, UploadThroughput: -1})
	check(b.t, err)
}
