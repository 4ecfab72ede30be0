package reporter

import (
	"reflect"
	"slices"

	"meshd/internal/line"
	"meshd/steer"
)

// healthChanged reports whether the others have yet to hear of a change to the hooks or the rules.
// It looks at each round, even on an idle machine, since it reads no file that is as it was.
func (c *Reporter) healthChanged(e events) bool {
	ofRules := slices.ContainsFunc(e.lines, func(h *line.Held) bool { return h.Kind == steer.Rules })
	if c.asGuest != nil || !e.round && !ofRules {
		return false
	}
	c.hooks = c.inspector.Hooks()
	return !reflect.DeepEqual(c.local().Health(), c.snapshot.Health)
}
