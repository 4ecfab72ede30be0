package status

// Signals is what members see of a session's need for a person, and of what it uses. It has counts, never content.
type Signals struct {
	// Needs is why it waits for a person, if it does, and NeedsSince since when.
	Needs      string `json:"needs,omitempty"`
	NeedsSince int64  `json:"needs_since,omitempty"`
	// Tokens is its total so far, with its subagents', or nil if that is unknown.
	Tokens *int64 `json:"tokens,omitempty"`

	// Repeats is how often its latest cycle of calls has come round with the same results.
	Repeats int `json:"repeats,omitempty"`
	// Limit names the rule whose limit holds it, if one does, and LimitText gives the figure and the reason.
	Limit     string `json:"limit,omitempty"`
	LimitText string `json:"limit_text,omitempty"`
	// LimitSince is when it reached that.
	LimitSince int64 `json:"limit_since,omitempty"`
}
