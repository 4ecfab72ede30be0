//go:build unix

package sys

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"
)

// NoWait is a flag for opening a file that is not a pipe. With it Go spares four system calls, which it makes in case the file is one.
const NoWait = syscall.O_NONBLOCK

// ReplaceFile swaps in a file's new content atomically, once that is on disk. The file keeps
// its permissions, or gets mode if it is new. The temporary file is ".NAME" followed by digits, in the same folder.
func ReplaceFile(path string, mode fs.FileMode, write func(io.Writer) (int64, error)) error {
	f, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(mode), renameio.WithExistingPermissions())
	if err != nil {
		return err
	}
	defer func() { _ = f.Cleanup() }()
	if _, err := write(f); err != nil {
		return err
	}
	return f.CloseAtomicallyReplace()
}

// Sync waits until a file, or a folder's list of files, is on disk.
func Sync(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

// Inode returns the number that tells a file from another that takes its name.
func Inode(info fs.FileInfo) uint64 { return info.Sys().(*syscall.Stat_t).Ino }

// Owner returns the numbers of a file's user and group.
func Owner(info fs.FileInfo) (user, group int) {
	stat := info.Sys().(*syscall.Stat_t)
	return int(stat.Uid), int(stat.Gid)
}

// DeniesAccess reports whether this user lacks the permission to read or to write a file.
func DeniesAccess(path string) bool { return os.IsPermission(unix.Access(path, unix.R_OK|unix.W_OK)) }

// MayRun reports whether this user has the permission to run a file, on a disk that allows it.
func MayRun(path string) bool { return unix.Access(path, unix.X_OK) == nil }

// RemoveEmptyFolder removes a folder that is empty, and never a file.
func RemoveEmptyFolder(path string) error { return unix.Rmdir(path) }

// FreeBytes returns the room that this user has on the disk with a folder, or zero if that cannot be told.
func FreeBytes(folder string) uint64 {
	var disk unix.Statfs_t
	if unix.Statfs(folder, &disk) != nil {
		return 0
	}
	return disk.Bavail * uint64(disk.Bsize)
}
