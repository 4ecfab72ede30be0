//go:build !linux

package mesh

import "context"

// watchAddresses returns at once, which leaves it to the tick to look.
func watchAddresses(context.Context, signal) {}
