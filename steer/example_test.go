package steer_test

import (
	"fmt"
	"time"

	"meshd/steer"
)

func ExampleHolding() {
	now := time.Date(2026, 3, 1, 2, 0, 0, 0, time.UTC)
	pause := &steer.Message{
		Order: steer.Order{Kind: steer.Pause, To: steer.Address{Lane: "OPS-152"}, Text: "migration is running"},
		MS:    now.UnixMilli(), Role: steer.Admin,
	}
	for _, lane := range []string{"OPS-152/review", "OPS-1520"} {
		held := steer.Holding([]*steer.Message{pause}, &steer.Session{Lane: lane}, now)
		fmt.Println(lane, held != nil)
	}
	// Output:
	// OPS-152/review true
	// OPS-1520 false
}
