package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"
)

func TestAScratchFolderGoesWhileAStragglerWritesToIt(t *testing.T) {
	parent := t.TempDir()
	t.Setenv("TMPDIR", parent)
	for range 20 {
		folder, remove, err := makeScratch()
		if err != nil {
			t.Fatal(err)
		}
		write := func(i int) bool { return os.WriteFile(filepath.Join(folder, fmt.Sprint(i)), nil, 0o600) == nil }
		begun := make(chan bool, 1)
		var straggler sync.WaitGroup
		straggler.Go(func() {
			begun <- write(0)
			for i := 1; i < 2000 && write(i); i++ {
			}
		})
		if !<-begun {
			t.Fatal("the folder cannot be written")
		}
		remove()
		straggler.Wait()
	}
	if left, _ := os.ReadDir(parent); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}
