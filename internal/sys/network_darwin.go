package sys

import "context"

// WatchAddresses returns at once, so the caller has to poll.
func WatchAddresses(context.Context, func()) {}
