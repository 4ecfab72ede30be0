package harness

import (
	"fmt"

	"meshd/test/internal/model"
)

const kimiConfig = `default_model = "m"
telemetry = false
[providers.scripted]
type = "openai"
base_url = "%s/v1"
api_key = %q
[models.m]
provider = "scripted"
model = "scripted"
max_context_size = 200000
`

func kimi() harness {
	program := modules("kimi", ".bin/kimi")
	return harness{
		name: "kimi", meshdName: "kimi",
		tellsWait: true,
		hasGoals:  true, runsInMirror: true,
		settings: kimiChanges(),
		configure: func(d *desk) []string {
			d.put(".kimi-code/config.toml", fmt.Sprintf(kimiConfig, d.model.URL, dummyKey))
			d.put(".kimi-code/mcp.json", `{"mcpServers":{"demo":{`+mcpServer+`}}}`)
			return []string{"KIMI_CODE_NO_AUTO_UPDATE=1"}
		},
		asking:   func(*desk) []string { return []string{program} },
		question: questionTool("AskUserQuestion"), resume: []string{"--continue"},
		headless: []string{program, "-p"},
		terminal: []string{program, "--auto"}, promptIsTyped: true,
		dialogs:  []dialog{{"Trust this folder", "Enter"}},
		renewals: []string{"/new"},
		shell:    shellTool("Bash"),
		write:    writeTool("Write", "path", "content"),
		mcp:      pingTool("mcp__demo__ping"),
		delegate: func(task string) model.Call {
			return model.Use("Agent", model.Args{"description": "a job", "prompt": task, "subagent_type": "coder"})
		},
	}
}

const kimiSettings = ".kimi-code/config.toml"

func kimiChanges() []setting {
	return []setting{
		breaks(change{kimiSettings, "[[hooks]]", "[[hooks]]\nevent = 'Stop'\ncommand = 'true'\ntimeout = 601\n[[hooks]]"}),
		breaks(change{kimiSettings, "[[hooks]]", "[[hooks]]\nname = 'mine'"}),
		harmless(change{kimiSettings, "[[hooks]]", "[[hooks]]\nevent = 'Notification'\ncommand = 'true'\n[[hooks]] # mine"}),
	}
}
