//go:build unix

package sys

import (
	"io/fs"
	"os"
	"syscall"
	"time"
)

// OpenWakePipe opens the named pipe at path, and makes it if it is missing. A read from it
// returns after the next [Wake]. The result is nil if such a read could not be given a deadline, as on macOS.
func OpenWakePipe(path string, mode fs.FileMode) *os.File {
	_ = syscall.Mkfifo(path, uint32(mode)) // Another process may have made it.
	pipe, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil
	}
	if !IsCurrentPipe(pipe) || pipe.SetReadDeadline(time.Time{}) != nil {
		_ = pipe.Close()
		return nil
	}
	return pipe
}

// IsCurrentPipe reports whether the next [Wake] will still use this pipe.
func IsCurrentPipe(pipe *os.File) bool {
	info, err := pipe.Stat()
	return err == nil && info.Sys().(*syscall.Stat_t).Nlink > 0
}

// Wake removes the pipe at path and then fills it, so that each process that has it open can read a byte.
func Wake(path string) {
	const mostReaders = 8 << 10
	if fd, err := syscall.Open(path, syscall.O_RDWR|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0); err == nil {
		_ = os.Remove(path)
		_, _ = syscall.Write(fd, make([]byte, mostReaders))
		_ = syscall.Close(fd)
	}
}
