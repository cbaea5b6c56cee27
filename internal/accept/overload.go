package accept

import (
	"net"
	"syscall"
)

// ShouldDrop reports whether a server with the given number of open connections should close a new socket to save file
// descriptors. The last quarter of the process's descriptors is reserved for servers with few connections, health
// checks and DNS forwarding, so that a flood on one port does not starve the others.
func ShouldDrop(fd int, open int64) bool {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil || uint64(open) <= limit.Cur/64 {
		return false
	}
	// The kernel assigns the lowest free descriptor, so a high number means that all lower ones are in use.
	return uint64(fd) >= limit.Cur-limit.Cur/4
}

func shouldDropConn(conn net.Conn, open int64) bool {
	socket, ok := conn.(syscall.Conn)
	if !ok {
		return false
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return false
	}
	overloaded := false
	_ = raw.Control(func(fd uintptr) { overloaded = ShouldDrop(int(fd), open) })
	return overloaded
}
