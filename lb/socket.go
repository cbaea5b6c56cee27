package lb

import (
	"errors"
	"net"
	"net/netip"
	"os"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const socketFlags = unix.SOCK_NONBLOCK | unix.SOCK_CLOEXEC

// keepAliveProbes is the number of unanswered probes after which the kernel gives up. Package net uses the same number.
const keepAliveProbes = 9

// acceptSocket returns the socket and the address of the next waiting client.
func acceptSocket(listener int) (fd int, client netip.Addr, err error) {
	// Package unix would make a second system call to decode the address.
	fd, address, err := syscall.Accept4(listener, socketFlags)
	switch address := address.(type) {
	case *syscall.SockaddrInet4:
		client = netip.AddrFrom4(address.Addr)
	case *syscall.SockaddrInet6:
		client = netip.AddrFrom16(address.Addr).Unmap()
	}
	return fd, client, os.NewSyscallError("accept4", err)
}

// dialSocket starts to connect to an address. The socket becomes writable when the attempt has ended. The last packet
// of the handshake is held back until the first write or sendAck, which usually saves a packet.
func dialSocket(address netip.AddrPort) (int, error) {
	family, target := socketAddress(address)
	fd, err := unix.Socket(family, unix.SOCK_STREAM|socketFlags, 0)
	if err != nil {
		return 0, err
	}
	setQuickAck(fd, 0)
	if err := unix.Connect(fd, target); err != nil && !errors.Is(err, unix.EINPROGRESS) {
		unix.Close(fd)
		return 0, err
	}
	return fd, nil
}

func socketAddress(address netip.AddrPort) (family int, target unix.Sockaddr) {
	host := address.Addr().Unmap()
	port := int(address.Port())
	if host.Is4() {
		return unix.AF_INET, &unix.SockaddrInet4{Addr: host.As4(), Port: port}
	}
	return unix.AF_INET6, &unix.SockaddrInet6{Addr: host.As16(), Port: port, ZoneId: zoneIndex(host.Zone())}
}

// zoneIndex returns the interface that an IPv6 zone gives by name or by number, or 0 if there is none.
func zoneIndex(zone string) uint32 {
	if link, err := net.InterfaceByName(zone); err == nil {
		return uint32(link.Index)
	}
	index, _ := strconv.ParseUint(zone, 10, 32)
	return uint32(index)
}

// hasReceivedData reports whether a socket has data that is not read yet.
func hasReceivedData(fd int) bool {
	queued, _ := unix.IoctlGetInt(fd, unix.SIOCINQ)
	return queued > 0
}

// sendAck sends an acknowledgment that the socket has held back.
func sendAck(fd int) { setQuickAck(fd, 1) }

func setQuickAck(fd, value int) {
	_ = unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_QUICKACK, value)
}

// disableDelay makes a socket send small messages at once. It cannot fail for a TCP socket.
func disableDelay(fd int) {
	_ = unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_NODELAY, 1)
}

// enableKeepAlive makes the kernel probe an idle peer. It cannot fail for a TCP socket.
func enableKeepAlive(fd int, interval time.Duration) {
	seconds := max(int(interval.Seconds()), 1)
	_ = unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_KEEPIDLE, seconds)
	_ = unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_KEEPINTVL, seconds)
	_ = unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_KEEPCNT, keepAliveProbes)
	_ = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_KEEPALIVE, 1)
}
