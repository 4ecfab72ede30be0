// This takes the place of internal/sys/signs_linux.go in a build that sees processes as macOS shows them.

package sys

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
)

const HasTags = false

// Env hides the environment of the system's own programs. A Mac has tmux from elsewhere.
func (p Process) Env() Env {
	program, _ := os.Readlink(path(p.PID, "exe"))
	if slices.Contains([]string{"/bin", "/usr/bin", "/sbin", "/usr/sbin"}, filepath.Dir(program)) && filepath.Base(program) != "tmux" {
		return nil
	}
	data, _ := contents(p.PID, "environ")
	return fields(data)
}

func Carries(int) Tag { return 0 }

func (ID) SetTag() error { return errors.ErrUnsupported }
