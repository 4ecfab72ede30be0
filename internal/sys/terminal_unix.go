//go:build unix

package sys

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// AwaitInput waits until a terminal has something to read, and reports whether that happened in time.
func AwaitInput(tty *os.File, longest time.Duration) (ready bool, err error) {
	for fd := int(tty.Fd()); ; {
		// On macOS, poll does not work on every terminal, and select does.
		var readable unix.FdSet
		readable.Set(fd)
		n, err := unix.Select(fd+1, &readable, nil, nil, new(unix.NsecToTimeval(longest.Nanoseconds())))
		if !errors.Is(err, unix.EINTR) {
			return n > 0, err
		}
	}
}
