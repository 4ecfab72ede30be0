package cli

import (
	"fmt"
	"os"
)

// makeScratch returns a temporary folder for one run, and the function that removes it.
func makeScratch() (folder string, remove func(), err error) {
	if folder, err = os.MkdirTemp("", "meshd-"); err != nil {
		return "", nil, fmt.Errorf("cannot make a temporary folder: %w\nhint: set $TMPDIR to one that can be written", err)
	}
	return folder, func() {
		// A hook that outlives the run may still be writing there, and does not follow a move.
		moved := folder + ".gone"
		if os.Rename(folder, moved) != nil {
			moved = folder
		}
		// A write that was under way can still land while the first pass is at work.
		if os.RemoveAll(moved) != nil {
			_ = os.RemoveAll(moved)
		}
	}, nil
}
