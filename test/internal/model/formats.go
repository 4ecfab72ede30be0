package model

import (
	"encoding/json"
	"fmt"
	"strings"
)

// LastWords are what the model says when it ends a turn.
const LastWords = "nothing more to do"

// Tokens is what each answer uses: 10 read, of which 3 from a cache, and 5 written, of which 2 are reasoning.
const Tokens = 15

// An event is one of a stream of server-sent events.
type event struct{ name, data string }

// A format encodes an answer. The id is new for each.
type format func(id int64, c Call) []event

func formatOf(path string) format {
	switch {
	case strings.HasSuffix(path, "/messages"):
		return anthropic
	case strings.HasSuffix(path, "/responses"):
		return responses
	case strings.HasSuffix(path, "/chat/completions"):
		return chat
	case strings.HasSuffix(path, ":generateContent"), strings.HasSuffix(path, ":streamGenerateContent"):
		return gemini
	}
	return nil
}

func quote(text string) string {
	quoted, _ := json.Marshal(text) // A string always encodes.
	return string(quoted)
}

// typed returns an event whose data repeats its name, before the other members.
func typed(name, members string) event {
	return event{name, `{"type":` + quote(name) + members + `}`}
}

func anthropic(id int64, c Call) []event {
	const usage = `"usage":{"input_tokens":6,"cache_creation_input_tokens":1,"cache_read_input_tokens":3,"output_tokens":5}`
	block, delta, reason := `{"type":"text","text":""}`, `{"type":"text_delta","text":`+quote(LastWords)+`}`, "end_turn"
	if c.Tool != "" {
		block = fmt.Sprintf(`{"type":"tool_use","id":"toolu_%d","name":%s,"input":{}}`, id, quote(c.Tool))
		delta, reason = `{"type":"input_json_delta","partial_json":`+quote(c.Input)+`}`, "tool_use"
	}
	return []event{
		typed("message_start", fmt.Sprintf(`,"message":{"id":"msg_%d","type":"message","role":"assistant","model":"scripted","content":[],%s}`, id, usage)),
		typed("content_block_start", `,"index":0,"content_block":`+block),
		typed("content_block_delta", `,"index":0,"delta":`+delta),
		typed("content_block_stop", `,"index":0`),
		typed("message_delta", `,"delta":{"stop_reason":`+quote(reason)+`},`+usage),
		typed("message_stop", ""),
	}
}

func responses(id int64, c Call) []event {
	call := fmt.Sprintf(`"call_id":"call_%d","name":%s`, id, quote(c.Tool))
	if c.Namespace != "" {
		call += `,"namespace":` + quote(c.Namespace)
	}
	var item string
	switch {
	case c.Tool == "":
		item = fmt.Sprintf(`{"type":"message","role":"assistant","id":"msg_%d","content":[{"type":"output_text","text":%s}]}`, id, quote(LastWords))
	case c.Freeform:
		item = `{"type":"custom_tool_call",` + call + `,"input":` + quote(c.Input) + `}`
	default:
		item = `{"type":"function_call",` + call + `,"arguments":` + quote(c.Input) + `}`
	}
	response := fmt.Sprintf(`,"response":{"id":"resp_%d"`, id)
	return []event{
		typed("response.created", response+`}`),
		typed("response.output_item.done", `,"item":`+item),
		typed("response.completed", response+`,"usage":{"input_tokens":10,"output_tokens":5,"total_tokens":15,`+
			`"input_tokens_details":{"cached_tokens":3},"output_tokens_details":{"reasoning_tokens":2}}}`),
	}
}

func chat(id int64, c Call) []event {
	delta, reason := `"content":`+quote(LastWords), "stop"
	if c.Tool != "" {
		delta = fmt.Sprintf(`"tool_calls":[{"index":0,"id":"call_%d","type":"function","function":{"name":%s,"arguments":%s}}]`, id, quote(c.Tool), quote(c.Input))
		reason = "tool_calls"
	}
	chunk := fmt.Sprintf(`{"id":"chat_%d","object":"chat.completion.chunk","created":1,"model":"scripted",`, id)
	return []event{
		{data: chunk + `"choices":[{"index":0,"delta":{"role":"assistant",` + delta + `},"finish_reason":null}]}`},
		{data: chunk + `"choices":[{"index":0,"delta":{},"finish_reason":` + quote(reason) + `}],"usage":{"prompt_tokens":10,"completion_tokens":5,"total_tokens":15,` +
			`"prompt_tokens_details":{"cached_tokens":3},"completion_tokens_details":{"reasoning_tokens":2}}}`},
		{data: "[DONE]"},
	}
}

func gemini(_ int64, c Call) []event {
	part := `{"text":` + quote(LastWords) + `}`
	if c.Tool != "" {
		part = `{"functionCall":{"name":` + quote(c.Tool) + `,"args":` + c.Input + `}}`
	}
	return []event{{data: `{"candidates":[{"content":{"role":"model","parts":[` + part + `]},"finishReason":"STOP"}],` +
		`"usageMetadata":{"promptTokenCount":10,"cachedContentTokenCount":3,"candidatesTokenCount":3,"thoughtsTokenCount":2,"totalTokenCount":15}}`}}
}
