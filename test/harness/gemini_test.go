package harness

import (
	"fmt"
	"testing"

	"meshd/test/internal/model"
)

func gemini() harness {
	program, flash := modules("gemini", ".bin/gemini"), "--model=gemini-2.5-flash"
	return harness{
		name: "gemini", meshdName: "gemini", firesAtLaunch: true,
		notices: true, holding: true,
		stopEndsTurn: true, runsInMirror: true, fullyAsOnMacOS: true,
		trustAnyFolder: []string{"GEMINI_CLI_TRUST_WORKSPACE=true"},
		addLoop:        loopIn(geminiSettings, "AfterAgent"),
		settings:       geminiChanges(),
		configure: func(d *desk) []string {
			d.put(".gemini/settings.json", `{"security":{"auth":{"selectedType":"gemini-api-key"}},
				"privacy":{"usageStatisticsEnabled":false},"telemetry":{"enabled":false},"model":{"disableLoopDetection":true},
				"general":{"enableAutoUpdate":false,"enableAutoUpdateNotification":false},"mcpServers":{"demo":{`+mcpServer+`}}}`)
			d.put(".gemini/trustedFolders.json", fmt.Sprintf(`{%q:"TRUST_FOLDER"}`, d.project))
			return []string{"GEMINI_API_KEY=" + dummyKey, "GOOGLE_GEMINI_BASE_URL=" + d.model.URL}
		},
		asking:   func(*desk) []string { return []string{program, flash, "-i"} },
		question: questionTool("ask_user", `"type":"choice"`), resume: []string{"--resume=latest"},
		headless: []string{program, flash, "--yolo", "-p"},
		terminal: []string{program, flash, "--yolo", "-i"},
		renewals: []string{"/clear"},
		readOnly: []string{program, flash, "--approval-mode=plan", "-i"},
		shell:    shellTool("run_shell_command"),
		write:    writeTool("write_file", "file_path", "content"),
		badEdit: func(path string) model.Call { // With a text that is absent, it would ask the model to mend the edit.
			return model.Use("replace", model.Args{"file_path": path + ".absent", "instruction": "change it", "old_string": "one", "new_string": "two"})
		},
		mcp: pingTool("mcp_demo_ping"),
		delegate: func(task string) model.Call {
			return model.Use("invoke_agent", model.Args{"agent_name": "generalist", "prompt": task})
		},
		report: model.Call{Tool: "complete_task", Input: `{"result":{"response":"done"}}`},
	}
}

const geminiSettings = ".gemini/settings.json"

func geminiChanges() []setting {
	return []setting{
		breaks(firstKey(geminiSettings, `"hooksConfig":{"enabled":false},`)),
		breaks(newFile("project/"+geminiSettings, `{"hooksConfig":{"disabled":["meshd is holding this call if paused"]}}`)),
		harmless(firstKey(geminiSettings, "// mine\n")),
	}
}

func TestDoctorInAFolderThatGeminiDistrusts(t *testing.T) {
	at(t, gemini(), func(d *desk) {
		d.headless().finish()
		d.edit(".gemini/trustedFolders.json", "TRUST_FOLDER", "DO_NOT_TRUST")
		d.ana.Steer("pause", "all", "--also-new")
		a, file := d.interactive(d.harness.terminal), d.newFile("approved")
		a.request.Answer(d.touch(file))
		a.screen.answer([]dialog{{"Allow once", "Enter"}}, a.asks)
		if state, findings := d.diagnose(); !exists(file) || state != "broken" {
			d.Errorf("the call ran in spite of the pause: %v; doctor finds %+v", exists(file), findings)
		}
	})
}
