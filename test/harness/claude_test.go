package harness

import (
	"fmt"

	"meshd/test/internal/model"
)

func claude() harness {
	program := modules("claude", "@anthropic-ai/claude-code-"+npmPlatform()+"/claude")
	const approved = "--allowedTools=Bash,Monitor,Write,Edit,Agent,mcp__demo__ping"
	return harness{
		name: "claude", meshdName: "claude", firesAtLaunch: true,
		wakes: true, notices: true, holding: true,
		configure: func(d *desk) []string {
			d.put(".claude.json", fmt.Sprintf(`{"hasCompletedOnboarding":true,"mcpServers":{"demo":{%s}},
				"customApiKeyResponses":{"approved":[%q]},"projects":{%q:{"hasTrustDialogAccepted":true}}}`,
				mcpServer, dummyKey[len(dummyKey)-20:], d.project))
			return []string{
				"ANTHROPIC_BASE_URL=" + d.model.URL, "ANTHROPIC_API_KEY=" + dummyKey, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
				"DISABLE_TELEMETRY=1", "DISABLE_AUTOUPDATER=1", "DISABLE_ERROR_REPORTING=1",
			}
		},
		headless: []string{program, approved, "--permission-mode=default", "-p"},
		terminal: []string{program, approved, "--permission-mode=default"},
		renewals: []string{"/clear", "/branch"},
		readOnly: []string{program, "--permission-mode=dontAsk"},
		shell:    shellTool("Bash"),
		write:    writeTool("Write", "file_path", "content"),
		mcp:      pingTool("mcp__demo__ping"),
		delegate: func(task string) model.Call {
			return model.Use("Agent", model.Args{"description": "a job", "prompt": task, "subagent_type": "general-purpose"})
		},
	}
}
