package harness

import (
	"fmt"
	"testing"

	"meshd/test/internal/model"
)

func qwen() harness {
	program := modules("qwen", ".bin/qwen")
	return harness{
		name: "qwen", meshdName: "qwen", firesAtLaunch: true,
		stopEndsTurn: true,
		addLoop:      loopIn(".qwen/settings.json", "Stop"),
		settings:     qwenChanges(),
		configure: func(d *desk) []string {
			d.put(".qwen/settings.json", `{"$version":4,"security":{"auth":{"selectedType":"openai"}},"privacy":{"usageStatisticsEnabled":false},
				"general":{"enableAutoUpdate":false},"memory":{"enableManagedAutoMemory":false},"model":{"skipLoopDetection":true},
				"ui":{"enableFollowupSuggestions":false},"mcpServers":{"demo":{"alwaysLoadTools":true,`+mcpServer+`}}}`)
			return []string{"OPENAI_BASE_URL=" + d.model.URL + "/v1", "OPENAI_API_KEY=" + dummyKey, "OPENAI_MODEL=scripted"}
		},
		asking:   func(*desk) []string { return []string{program, "--approval-mode=default", "-i"} },
		question: questionTool("ask_user_question"), resume: []string{"--continue"}, fork: []string{"--continue", "--fork-session"},
		headless: []string{program, "--yolo", "-p"},
		terminal: []string{program, "--yolo", "-i"},
		renewals: []string{"/clear"},
		readOnly: []string{program, "--approval-mode=plan", "-i"},
		shell:    shellTool("run_shell_command"),
		write:    writeTool("write_file", "file_path", "content"),
		mcp:      pingTool("mcp__demo__ping"),
		delegate: func(task string) model.Call {
			return model.Call{Tool: "agent", Input: fmt.Sprintf(`{"description":"a job","prompt":%q,"subagent_type":"general-purpose","run_in_background":false}`, task)}
		},
	}
}

func qwenChanges() []setting {
	return []setting{
		breaks(newFile("project/.qwen/settings.json", disabled)),
	}
}

// Kimi Code's limit is ten minutes, and is left to the hook's own tests.
func TestQwensParkedCallIsRefusedBeforeItWouldRun(t *testing.T) {
	at(t, qwen(), func(d *desk) {
		a := d.headless()
		d.ana.Steer("pause", "all", "for over a minute", "--park")
		a.wantRefused(d.touch, "parked", "for over a minute")
	})
}
