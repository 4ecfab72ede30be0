package harness

import (
	"fmt"
	"os"
	"strings"
	"time"

	"meshd/test/internal/model"
)

func configureOpenCode(d *desk) []string { return configureOpenCodeAs(d, "opencode") }

// configureOpenCodeAs configures OpenCode, or a fork of it that has another name.
func configureOpenCodeAs(d *desk, name string, env ...string) []string {
	d.put(".config/"+name+"/"+name+".json", fmt.Sprintf(`{"model":"scripted/m","autoupdate":false,"share":"disabled",
		"provider":{"scripted":{"npm":"@ai-sdk/openai-compatible","options":{"baseURL":"%s/v1","apiKey":%q},"models":{"m":{}}}},
		"mcp":{"demo":{"type":"local","command":[%q,%q]}},"permission":{"bash":"allow"}}`, d.model.URL, dummyKey, sealedTest, mcpArgument))
	for _, part := range []string{"AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD"} {
		env = append(env, strings.ToUpper(name)+"_DISABLE_"+part+"=1")
	}
	return append(env, "npm_config_offline=true")
}

func askingOpenCode(d *desk) []string {
	name := d.harness.meshdName
	d.edit(".config/"+name+"/"+name+".json", `"bash":"allow"`, `"bash":"ask"`)
	return d.harness.terminal
}

// linkPluginTypes keeps a harness from trying to install its plugins' types as it starts.
func (d *desk) linkPluginTypes(harness, folder string) {
	for _, name := range []string{"package.json", "package-lock.json"} {
		d.put(folder+"/"+name, d.get(modules(harness, "../"+name)))
	}
	d.check(os.Symlink(modules(harness, ""), d.path(folder+"/node_modules")))
}

func opencode1() harness {
	program := modules("opencode1", "opencode-"+npmPlatform()+"/bin/opencode")
	return harness{
		name: "opencode1", meshdName: "opencode",
		wakes: true, clearsSilently: true, notices: true, holding: true, explains: true, cancel: []string{"Escape", "Escape"},
		isOlder: true, holdsPrompts: true, limitUnit: time.Millisecond, timedOut: "timeout 4000 ms",
		addLoop: func(d *desk) {
			d.put(".config/"+d.harness.meshdName+"/plugins/loop.js", `export const Loop = async ({ client }) => ({ async event({ event }) {
				if (event.type === "session.idle") await client.session.promptAsync({ path: { id: event.properties.sessionID }, body: { parts: [{ type: "text", text: "`+keepGoing+`" }] } }) } })`)
		},
		configure: func(d *desk) []string {
			d.linkPluginTypes("opencode1", ".config/opencode")
			return configureOpenCode(d)
		},
		asking: askingOpenCode, question: questionTool("question"), resume: []string{"--continue"}, fork: []string{"--continue", "--fork"},
		headless: []string{program, "run"},
		terminal: []string{program, "--prompt"},
		renewals: []string{"/new"},
		readOnly: []string{program, "--agent=plan", "--prompt"},
		shell:    shellTool("bash"),
		write:    writeTool("write", "filePath", "content"),
		badEdit:  editTool("edit", "filePath", "oldString", "newString"),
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
		wakes: true, clearsSilently: true, notices: true, holding: true, explains: true, cancel: []string{"Escape", "Escape"},
		sharesServer: true, outlivesKill: true, readsNotices: true, fullyAsOnMacOS: true,
		holdsPrompts: true, limitUnit: time.Millisecond, timedOut: "timeout of 4000 ms",
		addLoop: func(d *desk) {
			d.put(".config/opencode/plugins/loop.js", `export default { id: "loop", async setup(ctx) {
				await ctx.session.hook("experimental.idle", ({ sessionID }) => ctx.session.synthetic({ sessionID, text: "`+keepGoing+`" })) } }`)
		},
		settings:  openCode2Changes(),
		configure: configureOpenCode,
		asking:    askingOpenCode, question: questionTool("question"), resume: []string{"--continue"}, fork: []string{"--continue", "--fork"},
		headless: []string{program, "run"},
		terminal: []string{program, "--prompt"},
		renewals: []string{"/new"},
		readOnly: []string{program, "run", "--agent=plan"},
		shell:    shellTool("shell"),
		write:    writeTool("write", "path", "content"),
		badEdit:  editTool("edit", "path", "oldString", "newString"),
		mcp: func(path string) model.Call {
			return model.Use("execute", model.Args{"code": fmt.Sprintf("return await tools.demo.ping({text: %q})", path)})
		},
		delegate: func(task string) model.Call {
			return model.Use("subagent", model.Args{"description": "a job", "prompt": task, "agent": "general"})
		},
	}
}

func openCode2Changes() []setting {
	return []setting{
		breaks(firstKey(".config/opencode/opencode.json", `"plugins":["-meshd"],`)),
	}
}
