package harness

import (
	"fmt"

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
		configure: func(d *desk) []string {
			d.put(".codex/config.toml", fmt.Sprintf(codexConfig, d.model.URL, sealedTest, mcpArgument, d.project))
			return []string{"DUMMY_KEY=" + dummyKey}
		},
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
