package harness

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"meshd/test/internal/model"
)

const codexConfig = `model = "gpt-5.5"
model_provider = "scripted"
check_for_update_on_startup = false
sandbox_mode = "danger-full-access"
approval_policy = "never"
[analytics]
enabled = false
[features]
plugins = false
apps = false
[notice.model_migrations]
"gpt-5.5" = "gpt-6-sol"
[model_providers.scripted]
name = "scripted"
base_url = "%s/v1"
env_key = "DUMMY_KEY"
wire_api = "responses"
[mcp_servers.demo]
command = %q
args = [%q]
[projects.%q]
trust_level = "trusted"
`

func codex() harness {
	program := modules("codex", ".bin/codex")
	return harness{
		name: "codex", meshdName: "codex",
		wakes: true, notices: true, holding: true,
		stopEndsTurn: true, hasGoals: true, backgroundSubagents: true, fullyAsOnMacOS: true,
		sharesServer: true, serverFailsSilently: true,
		addLoop: loopIn(codexHooks, "Stop"),
		trust:   trustCodex, trustUnprompted: trustCodexUnprompted,
		usersFlags: []string{"-c", "analytics.enabled=false"},
		touchWithoutFolder: func(d *desk, path string) model.Call {
			return model.Use("exec_command", model.Args{"cmd": "touch " + path, "workdir": d.ben.Home})
		},
		settings: codexChanges(),
		configure: func(d *desk) []string {
			d.put(".codex/config.toml", fmt.Sprintf(codexConfig, d.model.URL, sealedTest, mcpArgument, d.project))
			return []string{"DUMMY_KEY=" + dummyKey}
		},
		asking: func(d *desk) []string {
			d.edit(".codex/config.toml", `"never"`, `"on-request"`)
			d.edit(".codex/config.toml", "danger-full-access", "read-only")
			d.edit(".codex/config.toml", "[features]", "[features]\ndefault_mode_request_user_input = true")
			return []string{program}
		},
		escalated: func(command string) model.Call {
			return model.Use("exec_command", model.Args{"cmd": command, "sandbox_permissions": "require_escalated", "justification": "a step"})
		},
		question: questionTool("request_user_input", `"id":"colour"`), resume: []string{"resume", "--last"}, fork: []string{"fork", lastSession},
		headless: []string{program, "exec", "--dangerously-bypass-hook-trust"},
		// Not the flag here: with it the UI skips the shared server that users get.
		terminal: []string{program},
		dialogs:  []dialog{{"› 1. Review hooks", "Down"}, {"› 2. Trust all and continue", "Enter"}, {"› 1. Use current Git worktree", "Enter"}},
		renewals: []string{"/new", "/clear"},
		readOnly: []string{program, "--sandbox=read-only"},
		shell:    func(command string) model.Call { return model.Use("exec_command", model.Args{"cmd": command}) },
		write: func(path string) model.Call {
			return model.Call{Tool: "apply_patch", Freeform: true, Input: "*** Begin Patch\n*** Add File: " + path + "\n+one\n*** End Patch\n"}
		},
		badEdit: func(path string) model.Call {
			return model.Call{Tool: "apply_patch", Freeform: true, Input: "*** Begin Patch\n*** Update File: " + path + "\n@@\n-absent\n+two\n*** End Patch\n"}
		},
		mcp: func(path string) model.Call { return inNamespace("mcp__demo", pingTool("ping")(path)) },
		delegate: func(task string) model.Call {
			return inNamespace("multi_agent_v1", model.Use("spawn_agent", model.Args{"message": task}))
		},
	}
}

func inNamespace(name string, c model.Call) model.Call {
	c.Namespace = name
	return c
}

const codexHooks, codexSettings = ".codex/hooks.json", ".codex/config.toml"

func codexChanges() []setting {
	const featureOff = "[features]\nhooks = false"
	return []setting{
		breaks(change{codexHooks, "25h", "24h"}),
		breaks(change{codexHooks, `"PreToolUse": [`, `"PreToolUse": [{"hooks":[{"type":"command","command":"true"}]},`}),
		breaks(firstKey(codexHooks, "// mine\n")),
		breaks(firstKey(codexHooks, `"other":1,`)),
		breaks(change{codexSettings, `pre_tool_use:0:0"]`, "pre_tool_use:0:0\"]\nenabled = false"}),
		breaks(newFile("project/.codex/config.toml", featureOff)),
		breaks(newFile("/etc/codex/requirements.toml", featureOff)),
		breaks(newFile("/etc/codex/requirements.toml", "allow_managed_hooks_only = true")),
		harmless(change{codexSettings, "[features]", featureOff}, newFile("/etc/codex/requirements.toml", "[features]\nhooks = true")),
	}
}

// trustCodex trusts the hooks in Codex's dialog, and has headless runs depend on that.
func trustCodex(d *desk) {
	d.Helper()
	d.interactive(d.harness.terminal).endTurn()
	d.harness.headless = d.harness.headless[:2]
}

// trustCodexUnprompted answers the dialog in a terminal of its own, where no typing gets in its way.
func trustCodexUnprompted(d *desk) {
	t := d.openTerminal(d.harness.terminal)
	t.answer(d.harness.dialogs, func() bool { return strings.Contains(d.get(codexSettings), "trusted_hash") })
	t.tmux("kill-server")
	t.closed = true
}

func TestStopReachesIntoCodexsSandbox(t *testing.T) {
	at(t, codex(), func(d *desk) {
		d.edit(".codex/config.toml", "danger-full-access", "workspace-write")
		d.edit(".codex/config.toml", "[mcp_servers.demo]", "[mcp_servers.demo]\ndefault_tools_approval_mode = \"approve\"")
		a := d.headless()
		a.do(d.harness.shell("echo pid-$$-here"))
		if a.heard("pid-2-here") == 0 {
			d.Fatalf("the command has no PID namespace of its own: %s", a.latest())
		}
		stopAndResume(a)
	})
}

func TestInstallSaysWhenCodexWillAskAgain(t *testing.T) {
	at(t, codex(), func(d *desk) {
		d.trustHooks()
		d.ben.Stop()
		d.check(os.Rename(d.ben.Store, d.path("moved-store")))
		d.ben.Store = d.path("moved-store")
		for _, flags := range [][]string{{"--dry-run"}, nil} {
			if w := d.install(flags...); !strings.Contains(strings.Join(w.Warnings, ""), "trust again") {
				d.Errorf("install %v says %+v", flags, w)
			}
		}
		d.openTerminal(d.harness.terminal).waitFor("Hooks need review")
	})
}
