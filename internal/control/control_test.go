package control_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"meshd/internal/control"
	"meshd/internal/status"
	"meshd/internal/store"
)

// newDir returns a store whose path is too long for a socket.
func newDir(t *testing.T) store.Dir {
	dir := store.Dir(filepath.Join(t.TempDir(), strings.Repeat("d", 110)))
	if err := os.MkdirAll(filepath.Dir(dir.Path(store.Socket)), 0o700); err != nil {
		t.Fatal(err)
	}
	return dir
}

// serve answers requests for the view, until the test ends or calls stop.
func serve(t *testing.T, dir store.Dir, view func(context.Context, control.Request, func(control.Answer) error)) (stop func()) {
	server, err := control.Listen(dir)
	if err != nil {
		t.Fatal(err)
	}
	mux := http.NewServeMux()
	control.View.Handle(mux, view)
	ctx, cancel := context.WithCancel(t.Context())
	var serving sync.WaitGroup
	serving.Go(func() {
		if err := server.Serve(ctx, mux); err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(serving.Wait)
	return func() { cancel(); serving.Wait() }
}

func TestASubscriberGetsEachAnswerAsItIsSentAndItsLeavingEndsTheHandler(t *testing.T) {
	dir, read, ended := newDir(t), make(chan bool), make(chan bool)
	serve(t, dir, func(ctx context.Context, r control.Request, send func(control.Answer) error) {
		for i := range 3 {
			_ = send(control.Answer{Network: status.Network{Version: fmt.Sprint(r.Watch, i)}})
			<-read
		}
		<-ctx.Done()
		close(ended)
	})
	var got []string
	err := control.Call(t.Context(), dir, control.Request{Watch: "a"}, func(a control.Answer) bool {
		got = append(got, a.Network.Version)
		read <- true
		return a.Network.Running && len(got) < 3
	})
	if err != nil || !slices.Equal(got, []string{"a0", "a1", "a2"}) {
		t.Fatalf("got %v, %v", got, err)
	}
	<-ended
}

func TestAWakeArrivesAfterItsContextHasEnded(t *testing.T) {
	dir, woken := newDir(t), make(chan bool, 1)
	serve(t, dir, func(_ context.Context, r control.Request, _ func(control.Answer) error) { woken <- r.Wake })
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := control.Wake(ctx, dir); err != nil || !<-woken {
		t.Errorf("got %v, or no wake", err)
	}
}

func TestADaemonThatEndsIsDownAndOneThatLacksARouteIsNot(t *testing.T) {
	dir := newDir(t)
	stop := serve(t, dir, func(ctx context.Context, _ control.Request, send func(control.Answer) error) {
		_ = send(control.Answer{})
		<-ctx.Done()
	})
	if _, err := control.Leave.Ask(t.Context(), dir, struct{}{}); !errors.Is(err, control.ErrNotUnderstood) {
		t.Errorf("an unknown route gives %v", err)
	}
	cutOff := control.Call(t.Context(), dir, control.Request{}, func(control.Answer) bool { stop(); return true })
	if after := control.Wake(t.Context(), dir); !errors.Is(cutOff, control.ErrDown) || !errors.Is(after, control.ErrDown) {
		t.Errorf("got %v, and then %v", cutOff, after)
	}
}
