package gate_test

import (
	"context"
	"fmt"
	"os"
	"strings"

	"meshd/gate"
	"meshd/node"
	"meshd/steer"
)

// An agent asks before each tool call, and a standing veto refuses one of them.
func Example() {
	ctx := context.Background()
	dir := try(os.MkdirTemp("", "meshd-example-"))
	defer os.RemoveAll(dir)

	// This stands in for: meshd veto all "release freeze" --command 'git push*'
	n := try(node.Open(ctx, dir, node.Options{}))
	defer n.Close()
	try(n.Send(ctx, steer.Order{Kind: steer.Veto, Text: "release freeze", Commands: []string{"git push*"}}))

	g := try(gate.Open(dir))
	session := try(g.Start(ctx, gate.Agent{ID: "run-1", Name: "my-agent"}))
	for _, command := range []string{"go test ./...", "make && git push origin main"} {
		call := gate.Call{Tool: "shell", Command: command}
		refusal := try(session.Check(ctx, call))
		fmt.Println(command, "is refused:", strings.Contains(refusal, "release freeze"))
		if refusal == "" {
			try(session.Done(ctx, call, gate.Result{Output: "ok"})) // A real agent gives this text to its model.
		}
	}
	fmt.Println(session.End(ctx))
	// Output:
	// go test ./... is refused: false
	// make && git push origin main is refused: true
	// <nil>
}

func try[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
