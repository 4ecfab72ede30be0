package harness

import "bytes"

// PlainPreTool reports whether a glance at the input shows it to be a tool call
// that is about to run, and does not delegate. False only means that it takes
// [Parse] to tell. Where nobody steers that is all that the hook needs to know,
// and setting up the JSON decoder would be a large part of its time.
func PlainPreTool(name, event string, input []byte) bool {
	switch name {
	case "claude", "codex":
		return onlyField(input, `"hook_event_name"`, `"PreToolUse"`)
	case "gemini":
		return onlyField(input, `"hook_event_name"`, `"BeforeTool"`) && !bytes.Contains(input, []byte("invoke_agent"))
	case "copilot":
		return event == "preToolUse"
	case "generic":
		return onlyField(input, `"event"`, `"pre-tool"`)
	}
	return false
}

// onlyField reports whether a key that every input has stands once, and so is
// the input's own and not that of a tool's argument, and has the given value.
func onlyField(input []byte, key, value string) bool {
	const space = " \t\r\n"
	_, rest, _ := bytes.Cut(input, []byte(key))
	rest, ok := bytes.CutPrefix(bytes.TrimLeft(rest, space), []byte(":"))
	return ok && bytes.HasPrefix(bytes.TrimLeft(rest, space), []byte(value)) && !bytes.Contains(rest, []byte(key))
}
