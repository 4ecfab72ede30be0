//go:build unix

package sys

import "syscall"

// The reasons for which the system refuses to listen or to connect.
const (
	ErrAddressInUse       = syscall.EADDRINUSE
	ErrAddressUnavailable = syscall.EADDRNOTAVAIL
	ErrNetworkDown        = syscall.ENETDOWN
	ErrNetworkUnreachable = syscall.ENETUNREACH
	ErrHostUnreachable    = syscall.EHOSTUNREACH
	ErrConnectionRefused  = syscall.ECONNREFUSED
	ErrNotPermitted       = syscall.EPERM
	ErrAccessDenied       = syscall.EACCES
)

// ShortTempDir is a folder for temporary files with a path that is short enough for a socket, which $TMPDIR may not be.
const ShortTempDir = "/tmp"
