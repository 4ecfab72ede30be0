package harness

import (
	"fmt"
	"os"

	"meshd/test/internal/model"
)

func configureOpenCode(d *desk) []string {
	d.put(".config/opencode/opencode.json", fmt.Sprintf(`{"model":"scripted/m","autoupdate":false,"share":"disabled",
		"provider":{"scripted":{"npm":"@ai-sdk/openai-compatible","options":{"baseURL":"%s/v1","apiKey":%q},"models":{"m":{}}}},
		"mcp":{"demo":{"type":"local","command":[%q,%q]}},"permission":{"bash":"allow"}}`, d.model.URL, dummyKey, sealedTest, mcpArgument))
	return []string{
		"OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_DEFAULT_PLUGINS=1",
		"OPENCODE_DISABLE_LSP_DOWNLOAD=1", "npm_config_offline=true",
	}
}

func opencode1() harness {
	program := modules("opencode1", "opencode-"+npmPlatform()+"/bin/opencode")
	return harness{
		name: "opencode1", meshdName: "opencode",
		configure: func(d *desk) []string {
			// Without these it tries to install its plugins' types as it starts.
			for _, name := range []string{"package.json", "package-lock.json"} {
				d.put(".config/opencode/"+name, d.get(modules("opencode1", "../"+name)))
			}
			d.check(os.Symlink(modules("opencode1", ""), d.path(".config/opencode/node_modules")))
			return configureOpenCode(d)
		},
		headless: []string{program, "run"},
		terminal: []string{program, "--prompt"},
		renewals: []string{"/new"},
		readOnly: []string{program, "--agent=plan", "--prompt"},
		shell:    shellTool("bash"),
		write:    writeTool("write", "filePath", "content"),
		mcp:      pingTool("demo_ping"),
		delegate: func(task string) model.Call {
			return model.Use("task", model.Args{"description": "a job", "prompt": task, "subagent_type": "general"})
		},
	}
}

func opencode2() harness {
	program := modules("opencode2", "@opencode/cli-"+npmPlatform()+"/bin/opencode")
	return harness{
		name: "opencode2", meshdName: "opencode",
		configure: configureOpenCode,
		headless:  []string{program, "run"},
		terminal:  []string{program, "--prompt"},
		renewals:  []string{"/new"},
		readOnly:  []string{program, "run", "--agent=plan"},
		shell:     shellTool("shell"),
		write:     writeTool("write", "path", "content"),
		mcp: func(path string) model.Call {
			return model.Use("execute", model.Args{"code": fmt.Sprintf("return await tools.demo.ping({text: %q})", path)})
		},
		delegate: func(task string) model.Call {
			return model.Use("subagent", model.Args{"description": "a job", "prompt": task, "agent": "general"})
		},
	}
}
