package harness

import (
	"fmt"
	"testing"

	"meshd/test/internal/model"
	"meshd/test/internal/testbed"
)

func copilot() harness {
	program := modules("copilot", "@github/copilot-"+npmPlatform()+"/copilot")
	return harness{
		name: "copilot", meshdName: "copilot",
		notices: true, holding: true, explains: true, cancel: []string{"C-c"},
		holdsPrompts: true, fullyAsOnMacOS: true,
		addLoop: func(d *desk) {
			d.put(".copilot/hooks/loop.json", fmt.Sprintf(`{"version":1,"hooks":{"agentStop":[{"type":"command","bash":%q}]}}`, d.keepGoingScript()))
		},
		settings: copilotChanges(),
		configure: func(d *desk) []string {
			d.put(".copilot/mcp-config.json", `{"mcpServers":{"demo":{"type":"local","tools":["*"],`+mcpServer+`}}}`)
			d.put(".copilot/config.json", fmt.Sprintf(`{"trustedFolders":[%q]}`, d.project))
			return []string{
				"COPILOT_PROVIDER_BASE_URL=" + d.model.URL + "/v1", "COPILOT_PROVIDER_API_KEY=" + dummyKey,
				"COPILOT_MODEL=scripted", "COPILOT_OFFLINE=true", "COPILOT_AUTO_UPDATE=false",
			}
		},
		asking:   func(*desk) []string { return []string{program, "-i"} },
		question: model.Call{Tool: "ask_user", Input: `{"message":"Which colour?","requestedSchema":{"properties":{"colour":{"type":"string","enum":["Red","Blue"]}}}}`},
		resume:   []string{"--continue"},
		headless: []string{program, "--allow-all", "-p"},
		terminal: []string{program, "--allow-all", "-i"},
		renewals: []string{"/new", "/clear"},
		readOnly: []string{program, "--allow-all", "--plan", "-i"},
		shell:    shellTool("bash"),
		write:    writeTool("create", "path", "file_text"),
		badEdit:  editTool("edit", "path", "old_str", "new_str"),
		mcp:      pingTool("demo-ping"),
		delegate: func(task string) model.Call {
			return model.Use("task", model.Args{"name": "job", "description": "a job", "prompt": task, "agent_type": "general-purpose", "mode": "sync"})
		},
	}
}

const copilotHooks = ".copilot/hooks/meshd.json"

func copilotChanges() []setting {
	return []setting{
		breaks(firstKey(copilotHooks, "// mine\n")),
		breaks(newFile("project/.github/copilot/settings.json", disabled)),
		breaks(newFile("project/.claude/settings.json", disabled)),
		breaks(newFile("/etc/github-copilot/managed-settings.json", managedOnly)),
		harmless(newFile(claudeSettings, disabled)),
	}
}

// inCopilotThroughClaude runs a test in Copilot with only a project's entries for Claude Code.
func inCopilotThroughClaude(t *testing.T, test func(*desk)) {
	testbed.OnlyInFull(t)
	sealed(t, copilot(), func(t *testing.T) {
		d := newDesk(t, copilot())
		d.ben.Must("install", "claude", "--project", d.project)
		test(d)
	})
}

func TestCopilotFailsOpenThroughClaudesEntries(t *testing.T) { inCopilotThroughClaude(t, failsOpen) }

func TestCopilotObeysClaudesEntries(t *testing.T) {
	inCopilotThroughClaude(t, func(d *desk) {
		a := d.headless()
		for _, play := range []func(*agent){pauseAndResume, standingVetoOnAPath, tellArrivesOnce, tellAtAStop} {
			play(a)
		}
		if got := d.ben.Sessions()[0].Harness; got != "copilot" {
			d.Errorf("the session is taken for %s", got)
		}
	})
}

func TestStandingVetoSeesCopilotsEditor(t *testing.T) {
	at(t, copilot(), func(d *desk) {
		a := d.headless()
		editor := func(command string) func(string) model.Call {
			return func(path string) model.Call {
				return model.Use("str_replace_editor", model.Args{"command": command, "path": path, "file_text": "one\n"})
			}
		}
		d.ana.Steer("veto", "all", "schema freeze", "--path", "schema-*")
		// This version does not offer the tool to this model, but asks the hook before it finds that out.
		a.wantRefused(editor("create"), "schema", "blocked by standing veto")
		a.do(editor("view")(d.newFile("schema")))
		a.wantHeardOnce("blocked by standing veto")
	})
}

func TestTellArrivesAfterCopilotsFailedCall(t *testing.T) {
	at(t, copilot(), func(d *desk) {
		a := d.headless()
		d.ana.Steer("tell", "ben", "that file was renamed")
		a.do(model.Use("view", model.Args{"path": d.newFile("missing")}))
		a.wantHeardOnce("that file was renamed")
	})
}
