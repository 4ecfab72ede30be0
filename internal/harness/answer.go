package harness

import (
	"bytes"
	"encoding/json"
)

// An Answer is what the hook has to say.
type Answer struct {
	// Deny is the reason for refusing a tool call. It counts only at PreTool.
	Deny string
	// Context is text for the agent at Start, Prompt or PostTool. At Stop it
	// blocks the stop.
	Context string
	// Notice is for the person, where the harness can show one, and comes only beside
	// one of those. Lasting is set if it stays true until the next.
	Notice  string
	Lasting bool
	// End ends the turn at Stop, whatever other hooks answer. It counts only if the event [Event.CanEnd].
	End bool
	// Stopped answers Clock.
	Stopped bool
}

// A Dialect builds one harness's answers.
type Dialect interface {
	Deny(Answer) []byte
	Inform(event string, a Answer) []byte
	BlockStop(Answer) []byte
}

// A Noticer is a Dialect that may be able to show the person a notice ahead of its answer.
type Noticer interface {
	Meanwhile(notice string, lasting bool) []byte
}

// Render returns what the hook prints, in the real caller's shape. It is nil
// if the answer holds nothing that counts in this phase.
func (e Event) Render(a Answer) []byte {
	switch {
	case e.Dialect == nil:
		return nil
	case e.Phase == PreTool && a.Deny != "":
		return e.Dialect.Deny(a)
	case a.End && e.CanEnd():
		return Encode(endOutput{Reason: EndReason})
	case e.Phase == Clock && a.Stopped:
		return e.Dialect.Inform(e.Name, Answer{Stopped: true})
	case a.Context == "":
		return nil
	case e.Phase == Stop:
		return e.Dialect.BlockStop(a)
	case e.Phase == Start, e.Phase == Prompt, e.Phase == PostTool, e.Phase == Batch, e.Phase == Wait:
		return e.Dialect.Inform(e.Name, a)
	}
	return nil
}

// Meanwhile returns what the hook prints to show a notice while it holds a call, or nil if the harness has no way.
func (e Event) Meanwhile(notice string, lasting bool) []byte {
	if n, ok := e.Dialect.(Noticer); ok {
		return n.Meanwhile(notice, lasting)
	}
	return nil
}

// Encode returns a struct of strings and booleans as a line of JSON. Each dialect has a struct
// of its own, because a harness may drop a whole answer, and run the tool, over one unknown key.
func Encode[Output comparable](v Output) []byte {
	var b bytes.Buffer
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(false)
	_ = enc.Encode(v) // Such a struct always encodes.
	return b.Bytes()
}
