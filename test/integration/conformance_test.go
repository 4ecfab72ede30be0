package integration

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"meshd/test/internal/testbed"
)

// A script names the recorded payloads that play each part of the story in one harness.
type script struct {
	name, harness string
	start         func(*workstation) player

	open, prompt, stop, stopAgain, end string
	// pre and post are the events around a tool call, and alone are of a shell's.
	pre, post string
	failed    string
	// mcp, delegate and edits are the variants of pre for other tools.
	mcp, delegate string
	edits         []string
}

func conformanceScripts() []script {
	hooks := func(s script, folder string, read func(string, []byte) (testbed.Answer, error), install ...string) script {
		s.start = hookProtocol{folder, install, s.pre, s.post, read}.start
		return s
	}
	claudeNames := func(name, harness, failed, mcp, delegate string, edits ...string) script {
		return script{
			name: name, harness: harness, open: "SessionStart", prompt: "UserPromptSubmit", stop: "Stop", stopAgain: "Stop.continued", end: "SessionEnd",
			pre: "PreToolUse", post: "PostToolUse", failed: failed, mcp: mcp, delegate: delegate, edits: edits,
		}
	}
	return []script{
		hooks(claudeNames("claude", "claude", "PostToolUseFailure", ".mcp__demo__ping", ".Agent", ".Write", ".Edit"), "claude", readAsClaude, "claude"),
		hooks(claudeNames("codex", "codex", "PostToolUse.exit3", ".mcp__demo__ping", ".spawn_agent", ".apply_patch"), "codex", readAsClaude, "codex"),
		hooks(script{
			name: "gemini", harness: "gemini", open: "SessionStart", prompt: "BeforeAgent", stop: "AfterAgent", stopAgain: "AfterAgent.continued", end: "SessionEnd",
			pre: "BeforeTool", post: "AfterTool", failed: "AfterTool.exit3", mcp: ".mcp_demo_ping", delegate: ".invoke_agent", edits: []string{".write_file", ".replace"},
		}, "gemini", readAsGemini, "gemini"),
		hooks(script{
			name: "copilot", harness: "copilot", open: "sessionStart", prompt: "userPromptSubmitted", stop: "agentStop", stopAgain: "agentStop.continued", end: "sessionEnd",
			pre: "preToolUse", post: "postToolUse", failed: "postToolUse.exit3", mcp: ".demo-ping", delegate: ".task", edits: []string{".create", ".edit"},
		}, "copilot", readAsCopilot, "copilot"),
		hooks(claudeNames("copilot-as-claude", "copilot", "PostToolUse.exit3", ".demo-ping", ".Agent", ".Write", ".Edit"), "copilot-pascal", readAsCopilot, "claude", "--project", "."),
		{
			name: "opencode1", harness: "opencode", start: startOpenCode("opencode"),
			open: "session.created", prompt: "chat.message", stop: "session.idle", stopAgain: "session.idle", end: "dispose",
			pre: "tool.execute.before", post: "tool.execute.after", failed: "tool.execute.after.exit3", mcp: ".demo_ping", delegate: ".task", edits: []string{".write", ".edit"},
		},
		// Version 2 reports neither a session's start nor its end.
		{
			name: "opencode2", harness: "opencode", start: startOpenCode("opencode2"),
			open: "prompt", prompt: "prompt", stop: "experimental.idle", stopAgain: "experimental.idle",
			pre: "execute.before", post: "execute.after", failed: "execute.after.exit3", mcp: ".demo_ping", delegate: ".subagent", edits: []string{".write", ".edit"},
		},
	}
}

// A performance is a script's session, in the middle of its first turn.
type performance struct {
	*workstation
	script
	play player
}

func (s script) perform(w *workstation) performance {
	w.Helper()
	p := performance{w, s, s.start(w)}
	// The script says when a turn starts. Waking is played in the real harnesses.
	w.check(os.WriteFile(filepath.Join(w.store, "config.toml"), []byte(`wake = "never"`), 0o600))
	p.silent(s.open, s.prompt)
	return p
}

func inEveryHarness(t *testing.T, story func(performance)) {
	t.Parallel()
	for _, s := range conformanceScripts() {
		t.Run(s.name, func(t *testing.T) { story(s.perform(newWorkstation(t))) })
	}
}

// expect wants an answer of the same kind as want, which holds want's text once.
func (p performance) expect(want testbed.Answer, payloads ...string) {
	p.Helper()
	once := func(got, want string) bool { return got == want || want != "" && strings.Count(got, want) == 1 }
	for _, payload := range payloads {
		got, err := p.play(payload)
		if err != nil || !once(got.Deny, want.Deny) || !once(got.Context, want.Context) || !once(got.Block, want.Block) {
			p.Fatalf("%s: got %+v, %v; want %+v", payload, got, err, want)
		}
	}
}

func (p performance) silent(payloads ...string) { p.Helper(); p.expect(testbed.Answer{}, payloads...) }

func (p performance) editCalls() (calls []string) {
	for _, edit := range p.edits {
		calls = append(calls, p.pre+edit)
	}
	return calls
}

func (p performance) everyCall() []string {
	return append(p.editCalls(), p.pre, p.pre+p.mcp, p.pre+".in-subagent")
}

// wantSession also checks that no subagent has become a session of its own.
func (p performance) wantSession(state string) {
	p.Helper()
	if got := p.sessions("--all"); len(got) != 1 || got[0].ID != conformanceSession || got[0].Harness != p.harness || got[0].State != state {
		p.Fatalf("the sessions are %+v, want one of %s that is %s", got, p.harness, state)
	}
}

func TestEveryHarnessFromStartToEnd(t *testing.T) {
	inEveryHarness(t, func(p performance) {
		p.silent(append(p.everyCall(), p.post)...)
		p.wantSession("working")

		p.meshd("pause", "all", "migration is running")
		p.expect(testbed.Answer{Deny: "migration is running"}, append(p.everyCall(), p.pre+p.delegate)...)
		p.wantSession("blocked")
		p.silent(p.stop)

		p.meshd("resume", "all", "migration is done")
		p.expect(testbed.Answer{Context: "migration is done"}, p.prompt)
		p.silent(append(p.everyCall(), p.post)...)

		p.meshd("veto", "all", "leave billing alone")
		p.silent(p.pre)
		p.expect(testbed.Answer{Context: "leave billing alone"}, p.post)
		p.silent(p.post, p.prompt)

		p.meshd("tell", "all", "that test is flaky")
		p.expect(testbed.Answer{Context: "that test is flaky"}, p.failed)
		p.silent(p.failed)

		p.meshd("tell", "all", "one more thing")
		p.expect(testbed.Answer{Block: "one more thing"}, p.stop)
		p.silent(p.stopAgain)
		p.wantSession("idle")

		if p.end != "" {
			p.silent(p.end)
			p.wantSession("ended")
		}
	})
}

func TestEveryHarnessUnderAStandingVeto(t *testing.T) {
	inEveryHarness(t, func(p performance) {
		for _, veto := range []struct {
			flag, pattern string
			blocks        []string
		}{
			{"--command", "touch ran_ok*", []string{p.pre}},
			{"--command", "touch ran_sub*", []string{p.pre + ".in-subagent"}},
			{"--path", "*.txt", p.editCalls()},
			{"--path", "migrations/**", nil},
			{"--tool", "*ping", []string{p.pre + p.mcp}},
		} {
			var sent testbed.Report
			p.check(json.Unmarshal(p.meshd("veto", "all", "release freeze", veto.flag, veto.pattern), &sent))
			p.expect(testbed.Answer{Deny: "release freeze"}, veto.blocks...)
			p.silent(slices.DeleteFunc(p.everyCall(), func(call string) bool { return slices.Contains(veto.blocks, call) })...)
			p.meshd("lift", sent.ID)
			p.silent(veto.blocks...)
		}
	})
}

func TestEveryHarnessKeepsALineFromItsSubagent(t *testing.T) {
	inEveryHarness(t, func(p performance) {
		p.silent(p.pre + p.delegate)
		p.meshd("tell", "all", "for the main agent")
		p.silent(p.pre+".in-subagent", p.post+".in-subagent")
		p.expect(testbed.Answer{Context: "for the main agent"}, p.post+p.delegate)
		p.wantSession("working")
	})
}

func TestEveryHarnessParksACallUntilTheResume(t *testing.T) {
	inEveryHarness(t, func(p performance) {
		p.meshd("pause", "all", "--park")
		var answer testbed.Answer
		var call errgroup.Group
		call.Go(func() (err error) { answer, err = p.play(p.pre); return err })
		testbed.Local(p.T, programs).Wait("the call is parked", func() bool { return p.sessions()[0].State == "blocked" })
		p.meshd("resume", "all")
		if err := call.Wait(); err != nil || answer != (testbed.Answer{}) {
			p.Fatalf("the parked call got %+v, %v", answer, err)
		}
	})
}

func TestCopilotCallingBothItsOwnAndClaudesEntries(t *testing.T) {
	t.Parallel()
	w, scripts := newWorkstation(t), conformanceScripts()
	named := func(name string) script {
		return scripts[slices.IndexFunc(scripts, func(s script) bool { return s.name == name })]
	}
	own, claudes := named("copilot").perform(w), named("copilot-as-claude").perform(w)

	w.meshd("pause", "all", "hold on")
	own.expect(testbed.Answer{Deny: "hold on"}, own.everyCall()...)
	claudes.expect(testbed.Answer{Deny: "hold on"}, claudes.everyCall()...)
	w.meshd("resume", "all", "all clear")
	claudes.expect(testbed.Answer{Context: "all clear"}, claudes.post)
	own.silent(own.post)

	w.meshd("veto", "all", "drop it")
	own.silent("userPromptSubmitted.in-subagent", "agentStop.in-subagent")
	claudes.silent("UserPromptSubmit.in-subagent", "Stop.in-subagent")
	var first, second testbed.Answer
	var calls errgroup.Group
	calls.Go(func() (err error) { first, err = own.play(own.post); return err })
	calls.Go(func() (err error) { second, err = claudes.play(claudes.post); return err })
	if err := calls.Wait(); err != nil || strings.Count(first.Context+second.Context, "drop it") != 1 {
		t.Fatalf("two calls at once got %+v and %+v, %v; want the veto once", first, second, err)
	}

	w.meshd("tell", "all", "one more thing")
	own.expect(testbed.Answer{Block: "one more thing"}, own.stop)
	claudes.silent(claudes.stop, "UserPromptSubmit.synthetic", claudes.stopAgain)
	own.silent("userPromptSubmitted.synthetic", own.stopAgain, own.end)
	claudes.silent(claudes.end)
	own.wantSession("ended")
}
