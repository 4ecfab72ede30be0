package web

import (
	"bufio"
	"context"
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"meshd/node"
	"meshd/test/internal/testbed"
)

// A situation is a team in which Ana has stopped everything, Ben's session too.
type situation struct {
	team
	agent *testbed.StandIn
}

const ofS = "AI_AGENT=claude-code_agent CLAUDE_CODE_SESSION_ID=s"

func TestEveryViewGivesTheOneOutcome(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		before, after func(situation)
		outcome, why  string
	}{
		"all is held":             {outcome: "ok"},
		"no agent, and no hook":   {before: func(s situation) { s.cy.Must("install", "claude"); s.cy.Must("uninstall") }, outcome: "ok"},
		"a call to an MCP server": {before: func(s situation) { s.agent.Fire("PreToolUse", "s", `"tool_name":"mcp__db__run"`) }, outcome: "unsure", why: "mcp-call"},
		"stops are not accepted":  {before: func(s situation) { s.ben.WriteFile("config.toml", `accept_stops = "none"`); s.ben.Status() }, outcome: "unsure", why: "not-accepted"},
		"a machine is off":        {before: func(s situation) { s.ben.Stop() }, outcome: "unsure", why: "pending"},
		"it goes off":             {after: func(s situation) { s.ben.Stop() }, outcome: "unsure", why: "away"},
		"it falls silent":         {after: func(s situation) { s.ben.Freeze() }, outcome: "unsure", why: "away"},
		"the hook is taken out":   {after: func(s situation) { s.ben.WriteFile("../.claude/settings.json", "{}") }, outcome: "unsure", why: "hook-gone"},
		"the hook fails open":     {after: func(s situation) { s.ben.Hook("{", "claude") }, outcome: "unsure", why: "failed-open"},
		"an unguarded agent":      {after: func(s situation) { s.ben.Launch("claude", "shop", "--bare") }, outcome: "unsure", why: "unguarded"},
		"a refused call runs": {after: func(s situation) {
			s.agent.Refused("s")
			s.agent.Fire("PostToolUse", "s", `"tool_name":"Read"`)
		}, outcome: "unsure", why: "ran-anyway"},
		"the owner resumes": {after: func(s situation) { s.ben.Must("resume", "s") }, outcome: "failed", why: "overridden"},
		"it is back, resumed": {after: func(s situation) {
			s.ben.Stop()
			s.ben.Must("resume", "here")
			s.ben.Start()
		}, outcome: "failed", why: "overridden"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := situation{team: newTeam(t)}
			s.ben.Must("install", "claude")
			s.agent = s.ben.Launch("claude", "shop")
			s.agent.Fire("SessionStart", "s")
			s.agent.Fire("UserPromptSubmit", "s")
			s.agent.Start(ofS, "exec sleep 300", false)
			page := s.serve(t, s.ana)
			if c.before != nil {
				c.before(s)
			}
			sent := s.ana.Run("stop", "all", "--json")
			id := testbed.Decode[testbed.Report](sent).ID
			verdicts := page.verdicts()
			if c.after != nil {
				s.ana.WaitConfirmed(testbed.Report{ID: id})
				s.Wait("the page is green", func() bool { return (<-verdicts).Tone == "stopped" })
				c.after(s)
			}
			// The page comes first, as it has to find out unasked.
			began := time.Now()
			s.Wait("the page says "+c.outcome, func() bool {
				v := <-verdicts
				return v.Outcome == c.outcome && (v.Tone == "stopped") == (c.outcome == "ok")
			})
			t.Log("the page followed after", time.Since(began).Round(time.Millisecond))
			var r testbed.Result
			s.Wait("ben is in doubt for "+c.why, func() bool {
				r = s.ana.Run("receipts", id, "--json")
				doubts := testbed.Decode[testbed.Report](r).Machine("ben").Doubts
				return c.why == "" && r.Code == 0 || slices.ContainsFunc(doubts, func(d struct{ Why, Text string }) bool { return d.Why == c.why })
			})
			// Most views ask each machine anew, and are rightly unsure if a busy one takes over 2 s to answer.
			agreed := map[string]bool{}
			s.Wait("every view says "+c.outcome, func() bool {
				views := s.views(t, page, r)
				for view, got := range views {
					switch got {
					case c.outcome:
						agreed[view] = true
					case "unsure":
						t.Logf("%s is unsure", view)
					default:
						t.Fatalf("%s says %q, want %s", view, got, c.outcome)
					}
				}
				return len(agreed) == len(views)
			})
		})
	}
}

// views returns the outcome of a stop in each view but the page, given its receipts.
func (s situation) views(t *testing.T, page site, receipts testbed.Result) map[string]string {
	report := testbed.Decode[testbed.Report](receipts)
	first := func(pattern, text string) string {
		return strings.Join(regexp.MustCompile(pattern).FindStringSubmatch(text)[1:], "")
	}
	response, body := page.call("/api/v1/receipts/"+report.ID, "")
	_, metrics := page.call("/metrics", "")
	embedded, err := node.Open(t.Context(), s.ana.Store, node.Options{Home: s.ana.Home})
	check(t, err)
	defer embedded.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
	defer cancel()
	waited, _ := embedded.Wait(ctx, report.ID) // It gives up on a machine that is off.
	return map[string]string{
		"the exit status": map[int]string{0: "ok", 1: "failed", 3: "unsure"}[receipts.Code],
		"the JSON":        report.Outcome,
		"the machine":     report.Machine("ben").Outcome,
		"the headline":    first(`^(\w+)`, s.ana.Run("receipts", report.ID).Stdout),
		"top":             first(`(?m)^(\w+): .*\(stop all\)`, s.ana.Must("top").Stdout),
		"the header":      response.Header.Get("Meshd-Outcome"),
		"the API":         first(`"outcome":\s*"(\w+)"`, body),
		"the metrics":     first(`meshd_outcome\{outcome="(\w+)"\} 1`, metrics),
		"node.Report":     waited.Outcome,
	}
}

type verdict struct{ Outcome, Tone string }

// verdicts follows the page's stream, and always has the latest verdict to give.
func (s site) verdicts() <-chan verdict {
	request, err := http.NewRequestWithContext(s.t.Context(), http.MethodGet, s.base()+"/board", nil)
	check(s.t, err)
	request.Header.Set("Authorization", "Bearer "+s.Token)
	response, err := http.DefaultClient.Do(request) //nolint:bodyclose // It ends with the test.
	check(s.t, err)
	news, latest := make(chan verdict), make(chan verdict)
	go func() {
		lines := bufio.NewScanner(response.Body)
		for lines.Buffer(nil, 1<<20); lines.Scan(); {
			var board struct{ Verdict *verdict }
			if data, ok := strings.CutPrefix(lines.Text(), "data: "); ok && json.Unmarshal([]byte(data), &board) == nil && board.Verdict != nil {
				select {
				case news <- *board.Verdict:
				case <-s.t.Context().Done():
				}
			}
		}
	}()
	go func() {
		for v := (verdict{}); s.t.Context().Err() == nil; {
			select {
			case v = <-news:
			case latest <- v:
			case <-s.t.Context().Done():
			}
		}
	}()
	return latest
}
