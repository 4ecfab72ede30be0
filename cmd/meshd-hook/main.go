// Meshd-hook is run by a coding agent's harness at each event of a session,
// with the event on its standard input. It refuses tool calls while the session
// is paused and hands over what was sent to it. "meshd install" sets it up.
//
//	meshd-hook [--store DIR] [--timeout D] HARNESS [EVENT] [-- CMD...]
package main

import (
	"meshd/cmd/meshd-hook/early"
	"meshd/internal/hook/match"
)

// main is reached only if a standing veto may apply. Package early says why.
func main() { early.Continue(match.Blocks) }
