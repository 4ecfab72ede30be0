// Package harness tests the built programs inside the real coding-agent
// harnesses, which talk to a scripted model.
//
//	test/harness/install      # once: the versions in packages.txt, from npm
//	go test ./test/harness    # as root, on Linux, with tmux
//
// That runs a pause, a veto and a stop in each harness. -run picks any other
// test, and MESHD_FULL=1 with -timeout 60m runs them all.
//
// A file with a harness's name describes it, and has the tests that are for it
// alone. The other files are the suite that every harness passes.
//
// Each test runs sealed off, in namespaces of its own: it sees loopback, its
// own processes, and a new /tmp and /etc. The harness has a new HOME, a dummy
// key, and the hook that "meshd install" gave it.
package harness
