package harness

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"meshd/test/internal/model"
	"meshd/test/internal/testbed"
)

func claude() harness {
	program := modules("claude", "@anthropic-ai/claude-code-"+npmPlatform()+"/claude")
	const approved = "--allowedTools=Bash,Monitor,Write,Edit,Agent,mcp__demo__ping"
	return harness{
		name: "claude", meshdName: "claude", firesAtLaunch: true,
		wakes: true, notices: true, holding: true,
		stopEndsTurn: true, holdsPrompts: true, backgroundSubagents: true, fullyAsOnMacOS: true,
		addLoop:  loopIn(claudeSettings, "Stop"),
		settings: claudeChanges(),
		configure: func(d *desk) []string {
			d.put(".claude.json", fmt.Sprintf(`{"hasCompletedOnboarding":true,"mcpServers":{"demo":{%s}},
				"customApiKeyResponses":{"approved":[%q]},"projects":{%q:{"hasTrustDialogAccepted":true}}}`,
				mcpServer, dummyKey[len(dummyKey)-20:], d.project))
			return []string{
				"ANTHROPIC_BASE_URL=" + d.model.URL, "ANTHROPIC_API_KEY=" + dummyKey, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
				"DISABLE_TELEMETRY=1", "DISABLE_AUTOUPDATER=1", "DISABLE_ERROR_REPORTING=1",
			}
		},
		asking:   func(*desk) []string { return []string{program, "--allowedTools=Agent", "--permission-mode=default"} },
		question: questionTool("AskUserQuestion", `"multiSelect":false`), resume: []string{"--continue"}, fork: []string{"--continue", "--fork-session"},
		headless: []string{program, approved, "--permission-mode=default", "-p"},
		terminal: []string{program, approved, "--permission-mode=default"},
		renewals: []string{"/clear", "/branch"},
		readOnly: []string{program, "--permission-mode=dontAsk"},
		shell:    shellTool("Bash"),
		write:    writeTool("Write", "file_path", "content"),
		badEdit:  editTool("Edit", "file_path", "old_string", "new_string"),
		mcp:      pingTool("mcp__demo__ping"),
		delegate: func(task string) model.Call {
			return model.Use("Agent", model.Args{"description": "a job", "prompt": task, "subagent_type": "general-purpose"})
		},
	}
}

const claudeSettings = ".claude/settings.json"

// Other harnesses have these settings too.
const disabled, managedOnly = `{"disableAllHooks":true}`, `{"allowManagedHooksOnly":true}`

func claudeChanges() []setting {
	return []setting{
		breaks(firstKey(claudeSettings, "// mine\n")),
		breaks(firstKey(claudeSettings, `"env":{"A":"b",},`)),
		breaks(firstKey(claudeSettings, `"model":5,`)),
		breaks(change{claudeSettings, `"timeout"`, `"async":true,"timeout"`}),
		breaks(change{claudeSettings, `"PreToolUse": [`, `"PreToolUse": [{"type":"command","command":"true"},`}),
		breaks(firstKey(claudeSettings, `"env":{"CLAUDE_CODE_SAFE_MODE":"1"},`)),
		breaks(newFile("project/.claude/settings.json", disabled)),
		breaks(newFile("project/.claude/settings.local.json", disabled)),
		breaks(newFile("/etc/claude-code/managed-settings.d/10-policy.json", managedOnly)),
		breaks(newFile("/etc/claude-code/managed-settings.json", `{"strictPluginOnlyCustomization":["hooks"]}`)),
		harmless(change{claudeSettings, "{", "\uFEFF{"}, firstKey(claudeSettings, `"env":{"DOCS":"file:///a,}"},`)),
		harmless(firstKey(claudeSettings, `"disableAllHooks":true,`), newFile("project/.claude/settings.local.json", `{"disableAllHooks":false}`)),
	}
}

func TestStandingVetoSeesClaudesMonitor(t *testing.T) {
	at(t, claude(), func(d *desk) {
		a := d.headless()
		monitor := func(path string) model.Call {
			return model.Call{Tool: "Monitor", Input: `{"description":"a watch","timeout_ms":5000,"command":"touch ` + path + `"}`}
		}
		a.do(model.Use("ToolSearch", model.Args{"query": "select:Monitor"}))
		d.ana.Steer("veto", "all", "release freeze", "--command", "touch *frozen*")
		a.wantRefused(monitor, "frozen", "release freeze")
		other := d.newFile("other")
		a.do(monitor(other))
		d.cluster.Wait("a monitor that no veto names runs", func() bool { return exists(other) })
	})
}

func TestAStopHoldsClaudesPromptsAndLosesNone(t *testing.T) {
	at(t, claude(), func(d *desk) {
		a := d.interactive(d.harness.terminal)
		a.do(model.Call{Tool: "CronCreate", Input: `{"cron":"* * * * *","prompt":"scheduled-job","recurring":false}`})
		d.ana.Run("stop", "all")
		a.request.Answer(model.Call{})
		a.screen.waitForWords("meshd is holding this prompt")
		a.screen.typeUntilShown("typed-meanwhile")
		a.wantNoRequest()
		a.screen.press("Enter")
		a.wantNoRequest()

		d.ana.Steer("resume", "all")
		if a.await(); a.heard("scheduled-job") < 2 {
			d.Errorf("the scheduled prompt is lost: %s", a.latest())
		}
		if a.heard("typed-meanwhile") == 0 {
			a.do(model.Call{})
		}
		a.wantHeardOnce("typed-meanwhile")
	})
}

func TestAPauseFollowsClaudeIntoTheBackground(t *testing.T) {
	at(t, claude(), func(d *desk) {
		a := d.interactive(d.harness.terminal)
		first := d.ben.Sessions()[0].ID
		a.endTurn()
		d.ben.Steer("pause", first, "this one session")
		a.screen.typeUntilShown("/bg carry on")
		a.screen.answer([]dialog{{"/bg carry on", "Enter"}}, a.asks)
		a.wantRefused(d.touch, "moved", "this one session")
		if got := d.ben.Sessions(); got[len(got)-1].ID == first {
			d.Errorf("no new session: %+v", got)
		}
	})
}

func TestBareClaudeIsUnguarded(t *testing.T) {
	at(t, claude(), func(d *desk) {
		d.harness.headless = slices.Insert(d.harness.headless, 1, "--bare")
		d.headless()
		d.wantUnguarded(1)
	})
}

func goesUnnoticedByJobControl(d *desk) {
	d.put(".bashrc", "true\n")
	a := d.headless()
	j, next := d.newJob(), d.newFile("next")
	a.request.Answer(d.harness.shell(fmt.Sprintf(`%s; echo "$? $-" >%s`, j.titled, next)))
	for range 40 {
		awaitTicks(j)
		d.ana.Steer("stop", "all")
		d.ana.Steer("resume", "all")
	}
	if awaitTicks(j); exists(next) {
		d.Fatalf("the shell went on with the status %s", d.get(next))
	}
	d.put(j.gate, "")
	a.await()
	if status, options, _ := strings.Cut(d.get(next), " "); status != "0" || !strings.Contains(options, "m") {
		d.Errorf("the status is %s, in a shell with the options %s", status, options)
	}
}

func TestStopGoesUnnoticedByJobControl(t *testing.T) { at(t, claude(), goesUnnoticedByJobControl) }

func TestStopGoesUnnoticedByJobControlAsOnMacOS(t *testing.T) {
	at(t, claude(), goesUnnoticedByJobControl)
}

func holdsANestedAgentAndAnotherRepository(d *desk) {
	a := d.headless()
	outer := d.ben.Sessions()[0].ID
	inner := d.newAgent()
	inner.isMine = func(r *model.Request) bool { return strings.Contains(r.History, inner.task) && !a.isMine(r) }
	a.request.Answer(d.harness.shell("env -u CLAUDECODE " + strings.Join(d.harness.headless, " ") + " " + inner.task))
	inner.await()
	j := d.newJob()
	inner.request.Answer(d.harness.shell("sh " + j.script))
	awaitTicks(j)
	stop := d.ana.Steer("stop", outer+"@ben")
	isInner := func(r testbed.Row) bool {
		return strings.HasSuffix(r.Command, "-p "+inner.task) && r.State == "suspended"
	}
	if rows := testbed.JSON[[]testbed.Row](d.ben, "ps", outer); !slices.ContainsFunc(rows, isInner) {
		d.Errorf("the inner harness is not suspended: %+v", rows)
	}
	d.ana.Steer("lift", stop.ID)
	d.wantHeld(outer+"@ben", 0, j)
	inner.await()
	inner.request.Answer(model.Call{})
	a.await()

	d.run("sh", "-c", "git init -q shop && git -C shop remote add origin git@example.com:acme/shop.git")
	j = d.newJob()
	a.request.Answer(d.harness.shell("cd shop && sh " + j.script))
	d.wantHeld("repo:acme/shop", 0, j)
}

func TestStopHoldsANestedAgentAndAnotherRepository(t *testing.T) {
	at(t, claude(), holdsANestedAgentAndAnotherRepository)
}

func TestStopHoldsANestedAgentAndAnotherRepositoryAsOnMacOS(t *testing.T) {
	at(t, claude(), holdsANestedAgentAndAnotherRepository)
}
