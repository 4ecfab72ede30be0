// Package testbed runs the built meshd and meshd-hook as a cluster of machines
// for a test. Each machine has its own home, store and empty environment.
//
// TestMain calls [Build] once. A test then makes a [Cluster], of processes on
// loopback with [Local], of network namespaces with [Namespaces] or of
// containers with [Compose], and uses any of them alike:
//
//	c := testbed.Local(t, programs)
//	ana := c.Found("ana")                   // init, and a running daemon
//	ben := c.Join(ana, "ben", "steer")      // invite, join, and a running daemon
//	c.WaitConnected(ana, ben)
//	s := ana.Claude("session-1", "OPS-152") // sends SessionStart
//	ben.Steer("pause", "all", "migrating")
//	s.WaitPaused()
//
// [Cluster.Node] makes a machine with no store and no daemon.
//
//   - Daemons: [Node.Start], [Node.Stop], [Node.Kill], [Node.Freeze] and [Node.Thaw].
//   - Commands: [Node.Run] returns any outcome, [Node.Must] and [JSON] want
//     success, and [Decode] reads the JSON of any outcome. [Node.Spawn] runs
//     either program in the background, with any input and environment.
//     On Linux, [Node.SpawnUntil] kills it after a chosen write.
//   - Hooks: [Node.Claude] plays recorded payloads, [Node.Generic] speaks the
//     generic protocol, and [Node.Hook] takes any arguments and input.
//   - Files: [Node.ReadFile], [Node.WriteFile] and [Records].
//   - Not on loopback: [Cluster.Partition], [Node.Move] and [Cluster.Guest].
//   - Waiting: [Cluster.Wait] and [Cluster.WaitConnected].
//
// Whatever goes wrong fails the test, so call these from the test's goroutine,
// and use [Node.Spawn] for what must run at once. When the test ends every
// process is ended, and if it failed the daemons' logs are printed.
package testbed
