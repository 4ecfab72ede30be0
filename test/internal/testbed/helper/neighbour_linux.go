package main

import (
	"fmt"
	"net/netip"
	"syscall"
	"unsafe"
)

// arpRequest is struct arpreq of arp(7).
type arpRequest struct {
	protocol syscall.RawSockaddrInet4
	family   uint16
	hardware [14]byte
	flags    int32
	netmask  syscall.RawSockaddrInet4
	device   [16]byte
}

const arpComplete, arpPermanent = 0x2, 0x4

// setNeighbours pins neighbours to a hardware address that nobody has, or
// frees them. Packets then vanish with no error and no change of interface,
// which is what a fault further along a real network looks like.
func setNeighbours(ips []string, cut bool) error {
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_DGRAM, 0)
	if err != nil {
		return err
	}
	defer syscall.Close(fd)
	call := uintptr(syscall.SIOCDARP)
	if cut {
		call = syscall.SIOCSARP
	}
	for _, ip := range ips {
		addr, err := netip.ParseAddr(ip)
		if err != nil {
			return err
		}
		r := arpRequest{
			protocol: syscall.RawSockaddrInet4{Family: syscall.AF_INET, Addr: addr.As4()},
			family:   syscall.ARPHRD_ETHER, hardware: [14]byte{0x02, 0, 0, 0, 0, 0x01},
			flags: arpComplete | arpPermanent,
		}
		if _, _, errno := syscall.Syscall(syscall.SYS_IOCTL, uintptr(fd), call, uintptr(unsafe.Pointer(&r))); errno != 0 {
			return fmt.Errorf("cannot change the neighbour %s: %w", ip, errno)
		}
	}
	return nil
}
