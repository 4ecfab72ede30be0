package install

import (
	"strings"
	"time"

	"github.com/tailscale/hujson"
)

// An Entry is a handler that runs meshd-hook.
type Entry struct {
	Invocation
	Event   string
	Matcher string
	// Narrowed is set if the harness does not ask it, and wait, at every such event.
	Narrowed bool
	// Timeout is how long the harness waits for it, if the format needs to know.
	Timeout time.Duration
	// Position is its place in the file. In HookLists it is the group's index and then the handler's.
	Position [2]int
	// chain holds the values from the document's root down to the handler.
	chain []*hujson.Value
	// file is set on a plugin.
	file string
}

// Handler returns the JSON of an entry in HookLists.
func (e Entry) Handler() *hujson.Value { return e.chain[len(e.chain)-1] }

// sameAs reports whether two entries run the same way at the same event, wherever they stand.
func (e Entry) sameAs(other Entry) bool {
	if e.Invocation != other.Invocation || e.Event != other.Event || e.Narrowed != other.Narrowed || e.Timeout != other.Timeout {
		return false
	}
	return e.chain == nil || strings.TrimSpace(e.Handler().String()) == strings.TrimSpace(other.Handler().String())
}
