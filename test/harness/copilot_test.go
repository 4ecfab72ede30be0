package harness

import (
	"fmt"

	"meshd/test/internal/model"
)

func copilot() harness {
	program := modules("copilot", "@github/copilot-"+npmPlatform()+"/copilot")
	return harness{
		name: "copilot", meshdName: "copilot",
		notices: true, holding: true, explains: true, cancel: []string{"C-c"},
		configure: func(d *desk) []string {
			d.put(".copilot/mcp-config.json", `{"mcpServers":{"demo":{"type":"local","tools":["*"],`+mcpServer+`}}}`)
			d.put(".copilot/config.json", fmt.Sprintf(`{"trustedFolders":[%q]}`, d.project))
			return []string{
				"COPILOT_PROVIDER_BASE_URL=" + d.model.URL + "/v1", "COPILOT_PROVIDER_API_KEY=" + dummyKey,
				"COPILOT_MODEL=scripted", "COPILOT_OFFLINE=true", "COPILOT_AUTO_UPDATE=false",
			}
		},
		headless: []string{program, "--allow-all", "-p"},
		terminal: []string{program, "--allow-all", "-i"},
		renewals: []string{"/new", "/clear"},
		readOnly: []string{program, "--allow-all", "--plan", "-i"},
		shell:    shellTool("bash"),
		write:    writeTool("create", "path", "file_text"),
		mcp:      pingTool("demo-ping"),
		delegate: func(task string) model.Call {
			return model.Use("task", model.Args{"name": "job", "description": "a job", "prompt": task, "agent_type": "general-purpose", "mode": "sync"})
		},
	}
}
