package steer

import "time"

const (
	// TTL is the longest that a line counts, but for a standing veto.
	TTL = 24 * time.Hour
	// StandingTTL is the longest that a standing veto can be made to count.
	StandingTTL = 90 * TTL
	// Skew is how far a line may be dated ahead of this clock and still count.
	Skew = time.Minute
	// Drift is the least difference between two clocks that is told from a slow network.
	Drift = 5 * time.Second
	// Slack is how long a line stays on disk after its TTL, so that nodes whose
	// clocks differ have all stopped counting it before any forgets it.
	Slack = 60 * Skew
	// MaxText is the most bytes that a line's text may take in its label.
	MaxText = 4000

	maxPatternBytes = 2000
	maxKey          = 200
	maxLane         = 200
	maxSessionID    = 128
	maxRequestID    = 64
)
