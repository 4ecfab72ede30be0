// Package vscode describes VS Code's agent, which runs the entries of Claude Code and of Copilot
// CLI. It follows VS Code's documentation and source: no input of VS Code's has been recorded.
package vscode

import (
	"strings"

	"meshd/internal/harness"
	"meshd/internal/harness/claude"
	"meshd/internal/harness/copilot"
)

// Name is what meshd calls it.
const Name = "vscode"

// Program returns all that meshd knows of it, but for how it is installed.
func Program() harness.Program {
	return harness.Program{
		Name: Name, Title: "VS Code", Editor: true,
		Protocol: harness.Protocol{
			Parse: parse, Borrows: borrows, CommandOf: commandOf,
			EditTools: []string{
				"create_file", "create_directory", "insert_edit_into_file", "edit_notebook_file", "apply_patch",
				"replace_string_in_file", "multi_replace_string_in_file", "edit_files", "editFiles", "createFile",
			},
		},
	}
}

func commandOf(tool string, args harness.Object) string {
	if tool != "create_and_run_task" {
		return ""
	}
	task := args.Object("task")
	return strings.Join(append([]string{task.Text("command")}, task.Texts("args")...), " ")
}

// borrows tells VS Code from Copilot CLI, whose input has the same form under
// Claude's names. Copilot gives no id for a call, and a transcript only beside
// the reason for a stop.
func borrows(call harness.Call) bool {
	in := call.Input
	claudeStyle := call.Entry == claude.Name && in["timestamp"].Exists() || call.Entry == copilot.Name && in.Text("hook_event_name") != ""
	return claudeStyle && (in.Text("tool_use_id") != "" || in.Text("transcript_path") != "" && in.Text("stop_reason") == "")
}

func parse(call harness.Call) (harness.Event, error) {
	e := claude.Read(call, dialect{})
	e.Server = strings.HasPrefix(e.Tool, "mcp_")
	return e, nil
}

// dialect is Claude Code's but for a stop.
type dialect struct{ claude.Dialect }

func (dialect) BlockStop(a harness.Answer) []byte {
	return harness.Encode(claude.Output{Decision: "block", Reason: a.Context, Specific: claude.NestedBlock(a.Context), SystemMessage: a.Notice})
}
