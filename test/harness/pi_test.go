package harness

import (
	"fmt"
)

func pi() harness {
	program := modules("pi", ".bin/pi")
	return harness{
		name: "pi", meshdName: "pi", firesAtLaunch: true,
		wakes: true, notices: true, holding: true, explains: true,
		configure: func(d *desk) []string {
			d.put(".pi/agent/models.json", fmt.Sprintf(
				`{"providers":{"scripted":{"baseUrl":"%s/v1","api":"openai-completions","apiKey":%q,"models":[{"id":"m"}]}}}`, d.model.URL, dummyKey))
			d.put(".pi/agent/mcp.json", `{"mcpServers":{"demo":{"exposure":"direct",`+mcpServer+`}}}`)
			return []string{"PI_OFFLINE=1"}
		},
		headless: []string{program, "--model", "scripted/m", "-p"},
		terminal: []string{program, "--model", "scripted/m"},
		renewals: []string{"/new"},
		shell:    shellTool("bash"),
		write:    writeTool("write", "path", "content"),
		mcp:      pingTool("mcp__demo__ping"),
	}
}
