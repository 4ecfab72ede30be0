//go:build unix

package child

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"syscall"
)

// TakeSecret returns a variable's value, and leaves no trace of it in this
// process's environment. A child can read that as it was at the start, whatever
// is unset later, so the program starts itself again, with the value in a file that has no name.
func TakeSecret(name, self string) (string, error) {
	carrier := name + "_FD"
	if fd, err := strconv.Atoi(os.Getenv(carrier)); err == nil {
		file := os.NewFile(uintptr(fd), name)
		defer file.Close()
		value, err := io.ReadAll(file)
		return string(value), errors.Join(err, os.Unsetenv(carrier))
	}
	value := os.Getenv(name)
	if err := os.Unsetenv(name); err != nil || value == "" || self == "" {
		return value, err
	}
	file, err := os.CreateTemp("", "meshd-")
	if err != nil {
		return "", fmt.Errorf("%w\nhint: set $TMPDIR to a folder that can be written", err)
	}
	defer file.Close()
	if err := os.Remove(file.Name()); err != nil {
		return "", err
	}
	if _, err := file.WriteAt([]byte(value), 0); err != nil {
		return "", err
	}
	// Unlike the file's own descriptor, a copy stays open.
	fd, err := syscall.Dup(int(file.Fd()))
	if err != nil {
		return "", err
	}
	return "", syscall.Exec(self, os.Args, append(os.Environ(), carrier+"="+strconv.Itoa(fd)))
}
