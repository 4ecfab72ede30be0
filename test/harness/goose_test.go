package harness

import (
	"fmt"

	"meshd/test/internal/model"
)

func goose() harness {
	program := modules("goose", "@aaif/goose-binary-"+npmPlatform()+"/bin/goose")
	return harness{
		name: "goose", meshdName: "goose",
		tellsWait: true, looseSubagents: true, cancel: []string{"C-c"},
		runsInMirror: true, fullyAsOnMacOS: true,
		addLoop: func(d *desk) {
			// Goose would not get to meshd's hook after one whose name comes before it.
			d.put(".agents/plugins/zloop/hooks/hooks.json", `{"hooks":{"Stop":[`+d.keepGoingGroup()+`]}}`)
		},
		settings: gooseChanges(),
		configure: func(d *desk) []string {
			d.put(".config/goose/config.yaml", fmt.Sprintf(`{"GOOSE_PROVIDER":"openai","GOOSE_MODEL":"scripted","GOOSE_MODE":"auto",
				"extensions":{"demo":{"name":"demo","type":"stdio","enabled":true,"cmd":%q,"args":[%q]}}}`, sealedTest, mcpArgument))
			return []string{"OPENAI_HOST=" + d.model.URL, "OPENAI_API_KEY=" + dummyKey, "GOOSE_DISABLE_KEYRING=1", "GOOSE_TELEMETRY_ENABLED=false"}
		},
		hidesTokens: true, hidesErrors: true,
		headless: []string{program, "run", "-t"},
		terminal: []string{program, "session"}, promptIsTyped: true,
		shell:    shellTool("shell"),
		write:    writeTool("write", "path", "content"),
		mcp:      pingTool("demo__ping"),
		delegate: func(task string) model.Call { return model.Use("delegate", model.Args{"instructions": task}) },
	}
}

func gooseChanges() []setting {
	return []setting{
		breaks(firstKey(".agents/plugins/meshd/hooks/hooks.json", "// mine\n")),
		breaks(newFile(".config/goose/settings.json", `{"disabledPlugins":["meshd"]}`)),
	}
}
