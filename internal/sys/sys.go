// Package sys holds all that differs from one operating system to the next: the process
// table, signals, terminals, the wake pipe, and the meaning of the system's errors.
// It knows nothing of harnesses or of the store, and is light enough for the hook.
//
// Another system needs its own version of the files whose names end in a system's name
// or in _unix, here and in package child. File locks are not here, since the flock
// library covers every system.
package sys

import (
	"errors"
	"syscall"
)

// SystemError returns the system's own error in err's chain, or nil if there is none.
func SystemError(err error) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	return nil
}
