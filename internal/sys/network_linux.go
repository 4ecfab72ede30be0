package sys

import (
	"context"
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// WatchAddresses calls changed whenever an address comes or goes, until ctx ends.
// It returns at once if the kernel will not tell, and the caller then has to poll.
func WatchAddresses(ctx context.Context, changed func()) {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, unix.NETLINK_ROUTE)
	if err != nil {
		return
	}
	socket := os.NewFile(uintptr(fd), "netlink")
	defer socket.Close()
	defer context.AfterFunc(ctx, func() { socket.Close() })()
	err = unix.Bind(fd, &unix.SockaddrNetlink{Family: unix.AF_NETLINK, Groups: unix.RTMGRP_IPV4_IFADDR | unix.RTMGRP_IPV6_IFADDR})
	for err == nil || errors.Is(err, unix.ENOBUFS) {
		changed()
		_, err = socket.Read(make([]byte, 64)) // What changed is looked up.
	}
}
