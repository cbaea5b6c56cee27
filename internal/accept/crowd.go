package accept

import (
	"net"
	"syscall"
)

// Crowds says whether a server that has so many connections open should give this one up.
// The last quarter of the process's descriptors is kept for servers with few connections,
// and for checks and forwards, so that a flood on one port starves nothing else.
func Crowds(conn net.Conn, open int64) bool {
	var limit syscall.Rlimit
	socket, ok := conn.(syscall.Conn)
	if !ok || syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil || uint64(open) <= limit.Cur/64 {
		return false
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return false
	}
	crowded := false
	// The kernel hands out the lowest free number, so a high one means that all below it are taken.
	_ = raw.Control(func(fd uintptr) { crowded = uint64(fd) >= limit.Cur-limit.Cur/4 })
	return crowded
}
