package store

import (
	"context"
	"os"
	"runtime"
	"testing"
	"time"
)

// wakes reports whether a wait of an hour ends by itself.
func wakes(t *testing.T, b *Bell, within time.Duration) bool {
	ctx, cancel := context.WithTimeout(t.Context(), within)
	defer cancel()
	b.Wait(ctx, time.Hour)
	return ctx.Err() == nil
}

func TestEveryListenerHearsEachRingOnceHoweverLateItWaits(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("elsewhere a bell may only poll")
	}
	dir := Dir(t.TempDir())
	if err := os.Mkdir(dir.Path("hook"), dirMode); err != nil {
		t.Fatal(err)
	}
	dir.Ring() // Nobody listens yet.
	bells := []*Bell{dir.Listen(), dir.Listen(), dir.Listen()}
	for range 3 {
		dir.Ring()
		for i, b := range bells {
			if !wakes(t, b, time.Minute) {
				t.Fatalf("listener %d missed a ring", i)
			}
		}
	}
	for i, b := range bells {
		if wakes(t, b, pollStep+50*time.Millisecond) {
			t.Errorf("listener %d wakes with no ring", i)
		}
		b.Close()
	}
}

func TestABellThatCannotHearPolls(t *testing.T) {
	b := Dir(t.TempDir() + "/gone").Listen()
	defer b.Close()
	if !wakes(t, b, time.Minute) {
		t.Error("it sleeps on")
	}
}
