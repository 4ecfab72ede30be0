package testbed

import (
	"os"
	"testing"
)

// Each of these variables, set to 1, makes a kind of test fail on a machine
// where it would skip. CI sets them, so that a skip cannot pass for a success.
const (
	RequireCompose    = "MESHD_REQUIRE_COMPOSE"
	RequireNamespaces = "MESHD_REQUIRE_NAMESPACES"
	RequireHarnesses  = "MESHD_REQUIRE_HARNESSES"
	RequireTools      = "MESHD_REQUIRE_TOOLS"
)

// Lacks ends a test that this machine cannot run, for the reason given: as a
// failure if the variable requires the test, and otherwise as a skip.
func Lacks(t testing.TB, variable string, reason error) {
	t.Helper()
	if os.Getenv(variable) == "1" {
		t.Fatalf("%v, and $%s forbids a skip", reason, variable)
	}
	t.Skip(reason)
}
