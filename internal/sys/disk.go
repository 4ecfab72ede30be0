package sys

import "golang.org/x/sys/unix"

// FreeBytes returns the room that this user has on the disk with a folder, or zero if that cannot be told.
func FreeBytes(folder string) uint64 {
	var disk unix.Statfs_t
	if unix.Statfs(folder, &disk) != nil {
		return 0
	}
	return disk.Bavail * uint64(disk.Bsize)
}
