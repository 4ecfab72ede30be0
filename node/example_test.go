package node_test

import (
	"context"
	"errors"
	"fmt"
	"os"

	"meshd/membership"
	"meshd/node"
	"meshd/steer"
)

// Two nodes in one process form a team, and one pauses the other's agents.
func Example() {
	ctx := context.Background()
	dir := try(os.MkdirTemp("", "meshd-example-"))
	defer os.RemoveAll(dir)
	start := func(name string) *node.Node {
		n := try(node.Open(ctx, dir+"/"+name, node.Options{Listen: []string{"/ip4/127.0.0.1/tcp/0"}}))
		go func() { _ = n.Run(ctx) }()
		return n
	}
	ana, ben := start("ana"), start("ben")
	defer ana.Close()
	defer ben.Close()

	try(ana.Found(ctx, "acme", "ana")) // A real program keeps the recovery key.
	err := ana.Ready(ctx)
	err = errors.Join(err, ben.Join(ctx, try(ana.Invite(ctx, membership.Member)), "ben"))

	ids := try(ana.Send(ctx, steer.Order{Kind: steer.Pause, Text: "migration is running"}))
	report := try(ana.Wait(ctx, ids[0]))
	for _, m := range report.Machines {
		fmt.Println(m.Machine, m.State)
	}
	fmt.Println(report.OK, err)
	// Output:
	// ana confirmed
	// ben confirmed
	// true <nil>
}

func try[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
