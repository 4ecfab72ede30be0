// Package integration tests the built programs, on clusters from test/internal/testbed.
package integration

import (
	"context"
	"log"
	"testing"

	"meshd/test/internal/testbed"
)

// programs are built once for all the tests.
var programs *testbed.Programs

func TestMain(m *testing.M) {
	var err error
	if programs, err = testbed.Build(context.Background()); err != nil {
		log.Fatal(err)
	}
	m.Run()
	if err := programs.Remove(); err != nil {
		log.Fatal(err)
	}
}
