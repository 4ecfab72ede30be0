package hook

import (
	"os/exec"
	"path/filepath"

	"meshd/internal/store"
	"meshd/internal/sys"
)

// Tripped leaves a keeper behind if there is no daemon. That tells the owner, and under a stop suspends the session's commands.
func (c *call) Tripped() {
	dir, _ := store.Locate(c.store, c.Getenv) // The event was served from there.
	if c.Self == nil || store.Held(dir.Path(store.DaemonLock)) {
		return
	}
	self, err := c.Self()
	if err != nil {
		return
	}
	cmd := exec.Command(filepath.Join(filepath.Dir(self), "meshd"), "keep", "--store", string(dir))
	cmd.Dir = "/"
	sys.Detach(cmd)
	if cmd.Start() == nil { // The session's calls are held either way.
		go func() { _ = cmd.Wait() }()
	}
}
