// Package integration tests the built programs, on clusters from test/internal/testbed.
package integration

import (
	"context"
	"log"
	"os"
	"os/signal"
	"syscall"
	"testing"

	"meshd/test/internal/testbed"
)

// programs are built once for all the tests.
var programs *testbed.Programs

// A test that starts itself again, in namespaces of its own, passes on the folder of the programs in
// the first of these variables, and in the second too if they see processes as macOS shows them.
const (
	builtPrograms = "MESHD_TEST_PROGRAMS"
	macOSPrograms = "MESHD_TEST_AS_ON_MACOS"
)

func TestMain(m *testing.M) {
	// Under nohup, or in a shell's background, the programs would inherit these as ignored.
	for _, s := range []os.Signal{syscall.SIGHUP, syscall.SIGINT} {
		if signal.Ignored(s) {
			signal.Notify(make(chan os.Signal, 1), s)
		}
	}
	if dir := os.Getenv(builtPrograms); dir != "" {
		programs = &testbed.Programs{Dir: dir, Root: "../..", AsOnMacOS: dir == os.Getenv(macOSPrograms)}
		m.Run()
		return
	}
	testbed.RunPerCore(4)
	var err error
	if programs, err = testbed.Build(context.Background()); err != nil {
		log.Fatal(err)
	}
	m.Run()
	if err := programs.Remove(); err != nil {
		log.Fatal(err)
	}
}
