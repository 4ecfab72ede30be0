package harness

import (
	"fmt"

	"meshd/test/internal/model"
)

// Droid's terminal UI and its subagents need an account, and so are not tested.
func droid() harness {
	program := modules("droid", "@factory/cli-"+npmPlatform()+"/bin/droid")
	return harness{
		name: "droid", meshdName: "droid", firesAtLaunch: true,
		failsSilently:       true,
		serverFailsSilently: true,
		addLoop:             loopIn(".factory/hooks.json", "Stop"),
		settings:            droidChanges(),
		configure: func(d *desk) []string {
			d.put(".factory/settings.json", fmt.Sprintf(`{"customModels":[{"model":"scripted","displayName":"scripted",
				"baseUrl":"%s/v1","apiKey":%q,"provider":"generic-chat-completion-api"}]}`, d.model.URL, dummyKey))
			d.put(".factory/mcp.json", `{"mcpServers":{"demo":{"type":"stdio",`+mcpServer+`}}}`)
			return []string{"FACTORY_DROID_AUTO_UPDATE_ENABLED=false"}
		},
		hidesErrors: true,
		headless:    []string{program, "exec", "--auto", "high", "-m", "custom:scripted-0"},
		shell: func(command string) model.Call {
			return model.Use("Execute", model.Args{"command": command, "summary": "a step", "riskLevel": "medium", "riskLevelReason": "a test"})
		},
		write: writeTool("Create", "file_path", "content"),
		mcp:   pingTool("demo___ping"),
	}
}

func droidChanges() []setting {
	return []setting{
		breaks(firstKey(".factory/hooks.json", `"hooksDisabled":true,`)),
		harmless(firstKey(".factory/settings.json", `"hooksDisabled":true,`)),
		harmless(firstKey(".factory/hooks.json", "// mine\n")),
	}
}
