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

func TestMain(m *testing.M) {
	// Under nohup, or in a shell's background, the programs would inherit these as ignored.
	for _, s := range []os.Signal{syscall.SIGHUP, syscall.SIGINT} {
		if signal.Ignored(s) {
			signal.Notify(make(chan os.Signal, 1), s)
		}
	}
	var err error
	if programs, err = testbed.Build(context.Background()); err != nil {
		log.Fatal(err)
	}
	m.Run()
	if err := programs.Remove(); err != nil {
		log.Fatal(err)
	}
}
