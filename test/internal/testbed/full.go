package testbed

import (
	"flag"
	"os"
	"testing"
)

// Full reports whether the long tests are wanted too, as in .ci/full.
func Full() bool { return os.Getenv("MESHD_FULL") == "1" }

// OnlyInFull skips a long test, unless all are wanted or -run has picked it.
func OnlyInFull(t testing.TB) {
	t.Helper()
	if !Full() && flag.Lookup("test.run").Value.String() == "" {
		t.Skip("a long test: ask for it with -run, or for all with MESHD_FULL=1")
	}
}
