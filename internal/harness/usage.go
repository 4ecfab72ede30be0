package harness

import (
	"errors"
	"time"

	"github.com/tidwall/gjson"
)

// Metering is how a harness's tokens are counted. In every harness they are all that the
// model read, from a cache or not, and all that it wrote, its reasoning included.
type Metering struct {
	// Reported is set if the harness's events carry the totals.
	Reported bool
	// Read finds the usage in one line of a transcript, and returns the zero Usage if there is none to find.
	// It is given only the lines that have Marker in them.
	Read   func(line gjson.Result) (Usage, error)
	Marker string
	// Whole is set if the file is no transcript but one small object, which is written anew with each total.
	Whole bool
	// Subagents, if set, returns the folder in which a session's subagents have their transcripts.
	Subagents func(transcript, session string) string
}

// CountsTokens reports whether meshd can measure the tokens of the harness's sessions.
func (p Program) CountsTokens() bool { return p.Metering.Reported || p.Metering.Read != nil }

// Usage is what one response of the model has used.
type Usage struct {
	// ID names the response, which a transcript may have many times.
	ID string
	// At is in Unix milliseconds, or zero if the line does not say.
	At     int64
	Tokens int64
	// Total is the running total of the transcript, if the harness keeps one.
	Total int64
}

// MaxTokens bounds every count, so that sums cannot overflow and JSON holds them exactly.
const MaxTokens = 1 << 50

// ErrUsage says that a transcript has its usage in a form that meshd does not know.
var ErrUsage = errors.New("the usage has an unknown form")

// SumTokens adds up the counts that an object must have, and those that it may have.
func SumTokens(usage gjson.Result, required []string, optional ...string) (sum int64, err error) {
	for i, key := range append(required, optional...) {
		count := usage.Get(key)
		if count.Type == gjson.Null && i >= len(required) {
			continue
		}
		n, ok := TokenCount(count)
		if !ok {
			return 0, ErrUsage
		}
		sum += n
	}
	return sum, nil
}

// TokenCount returns a value that is a whole number of tokens.
func TokenCount(value gjson.Result) (n int64, ok bool) {
	return value.Int(), value.Type == gjson.Number && value.Num >= 0 && value.Num <= MaxTokens && value.Num == float64(value.Int())
}

// Timestamp returns the time of a transcript's line in Unix milliseconds, or zero.
func Timestamp(line gjson.Result) int64 {
	at, err := time.Parse(time.RFC3339, line.Get("timestamp").Str)
	if err != nil {
		return 0
	}
	return at.UnixMilli()
}
