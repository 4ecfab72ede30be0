// Package beat keeps a daemon's periodic work in step. Each separate moment of work costs
// a laptop several wake-ups, so all that recurs does so at multiples of one [Step].
package beat

import "time"

// Step is the time between two beats.
const Step = 2500 * time.Millisecond

// Until returns the time from now until the clock next shows a multiple of a period.
// One that is about to come is passed over, since the caller has then woken a little early for it.
func Until(now time.Time, period time.Duration) time.Duration {
	return now.Add(period / 8).Truncate(period).Add(period).Sub(now)
}
