package node_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"meshd/node"
	"meshd/steer"
)

// A program runs a node of its own, and pauses a lane with it.
func Example() {
	dir, err := os.MkdirTemp("", "meshd-example-")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	ctx, stop := context.WithCancel(context.Background())
	n, err := node.Open(ctx, dir, node.Options{Listen: []string{"/ip4/127.0.0.1/tcp/0"}})
	if err != nil {
		log.Fatal(err)
	}
	defer n.Close()
	stopped := make(chan error)
	go func() { stopped <- n.Run(ctx) }()

	ids, err := n.Send(ctx, steer.Order{Kind: steer.Pause, To: steer.Address{Lane: "OPS-152"}, Text: "migration is running"})
	fmt.Println(len(ids), err)
	stop()
	fmt.Println(<-stopped)
	// Output:
	// 1 <nil>
	// <nil>
}
