package testbed

import (
	"flag"
	"runtime"
	"strconv"
)

// RunPerCore makes n tests for each core the default of -parallel. Go's default
// of one leaves the cores idle while tests wait. TestMain calls it before m.Run.
func RunPerCore(n int) {
	_ = flag.Set("test.parallel", strconv.Itoa(n*runtime.GOMAXPROCS(0))) // The flag exists in every test.
}
