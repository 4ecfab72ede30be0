package harness

import (
	"fmt"
	"time"
)

func pi() harness {
	program := modules("pi", ".bin/pi")
	return harness{
		name: "pi", meshdName: "pi", firesAtLaunch: true,
		wakes: true, notices: true, holding: true, explains: true,
		holdsPrompts: true, limitUnit: time.Second, timedOut: "timed out after 4 seconds",
		addLoop: func(d *desk) {
			d.put(".pi/agent/extensions/zloop.js", `export default (pi) => pi.on("agent_before_settle", ({ entries }) =>
				({ entries: [...entries, { type: "custom_message", customType: "loop", content: "`+keepGoing+`", display: true }], continue: true }))`)
		},
		settings: piChanges(),
		configure: func(d *desk) []string {
			d.put(".pi/agent/models.json", fmt.Sprintf(
				`{"providers":{"scripted":{"baseUrl":"%s/v1","api":"openai-completions","apiKey":%q,"models":[{"id":"m"}]}}}`, d.model.URL, dummyKey))
			d.put(".pi/agent/mcp.json", `{"mcpServers":{"demo":{"exposure":"direct",`+mcpServer+`}}}`)
			return []string{"PI_OFFLINE=1"}
		},
		resume: []string{"--continue"}, fork: []string{"--fork", lastSession},
		headless: []string{program, "--model", "scripted/m", "-p"},
		terminal: []string{program, "--model", "scripted/m"},
		renewals: []string{"/new"},
		shell:    shellTool("bash"),
		write:    writeTool("write", "path", "content"),
		mcp:      pingTool("mcp__demo__ping"),
	}
}

func piChanges() []setting {
	return []setting{
		breaks(newFile(".pi/agent/settings.json", `{"extensions":["-extensions/meshd.js"]}`)),
	}
}
