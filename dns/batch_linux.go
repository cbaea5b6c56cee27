package dns

import (
	"encoding/binary"
	"net"
	"net/netip"
	"strconv"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// batchSize is the maximum number of packets that one system call reads or writes.
const batchSize = 32

// batch receives several UDP queries with one system call, and sends their replies with another.
//
// The calls never block, so they bypass the Go scheduler. An ordinary call, such as those of golang.org/x/net/ipv4, wakes
// the runtime's monitor thread after each pause, which then takes an eighth of a busy server's CPU time.
type batch struct {
	socket           syscall.RawConn
	slots            [batchSize]slot
	queries, replies [batchSize]message
	// replyCount is the number of replies that wait to be sent.
	replyCount int
}

// slot is the memory for one query.
type slot struct {
	// client has room for the address of either family.
	client       unix.RawSockaddrInet6
	query, reply unix.Iovec
	data         [maxQuerySize]byte
}

// message is the kernel's struct mmsghdr.
type message struct {
	unix.Msghdr
	length uint32
}

func newBatch(conn *net.UDPConn) (*batch, error) {
	socket, err := conn.SyscallConn()
	if err != nil {
		return nil, err
	}
	b := &batch{socket: socket}
	for i := range b.slots {
		s := &b.slots[i]
		s.query.Base = &s.data[0]
		s.query.SetLen(len(s.data))
		b.queries[i].Msghdr = unix.Msghdr{Name: (*byte)(unsafe.Pointer(&s.client)), Iov: &s.query, Iovlen: 1}
	}
	return b, nil
}

// receive waits for queries, and returns their number.
func (b *batch) receive() (n int, err error) {
	for i := range b.queries {
		b.queries[i].Namelen = unix.SizeofSockaddrInet6
	}
	err = b.socket.Read(func(fd uintptr) (done bool) {
		n, done = transfer(unix.SYS_RECVMMSG, fd, b.queries[:])
		return done
	})
	return n, err
}

// query returns a received packet and its sender. The packet is valid until the next call of receive.
func (b *batch) query(i int) ([]byte, netip.AddrPort) {
	s := &b.slots[i]
	return s.data[:b.queries[i].length], decodeAddress(&s.client)
}

// addReply queues the reply to a received packet. The reply must not be empty.
func (b *batch) addReply(i int, reply []byte) {
	s := &b.slots[i]
	s.reply.Base = &reply[0]
	s.reply.SetLen(len(reply))
	b.replies[b.replyCount] = b.queries[i]
	b.replies[b.replyCount].Iov = &s.reply
	b.replyCount++
}

// send sends the queued replies. It skips a reply that cannot be sent, so that other clients still get theirs.
func (b *batch) send() {
	unsent := b.replies[:b.replyCount]
	b.replyCount = 0
	// This fails only if the socket is closed, which the next call of receive reports.
	_ = b.socket.Write(func(fd uintptr) bool {
		for len(unsent) > 0 {
			sent, done := transfer(unix.SYS_SENDMMSG, fd, unsent)
			if !done {
				return false
			}
			unsent = unsent[max(sent, 1):]
		}
		return true
	})
}

// transfer makes a system call, and returns the number of messages that it handled, which is 0 after an error. done is
// false if the socket is not ready.
func transfer(call, fd uintptr, messages []message) (n int, done bool) {
	count, _, errno := unix.RawSyscall6(call, fd, uintptr(unsafe.Pointer(&messages[0])), uintptr(len(messages)), unix.MSG_DONTWAIT, 0, 0)
	if errno != 0 {
		return 0, errno != unix.EAGAIN
	}
	return int(count), true
}

func decodeAddress(raw *unix.RawSockaddrInet6) netip.AddrPort {
	// The port is in network byte order, and has the same place in both families.
	port := binary.BigEndian.Uint16(binary.NativeEndian.AppendUint16(make([]byte, 0, 2), raw.Port))
	if raw.Family == unix.AF_INET {
		return netip.AddrPortFrom(netip.AddrFrom4((*unix.RawSockaddrInet4)(unsafe.Pointer(raw)).Addr), port)
	}
	address := netip.AddrFrom16(raw.Addr)
	if raw.Scope_id != 0 {
		address = address.WithZone(strconv.Itoa(int(raw.Scope_id)))
	}
	return netip.AddrPortFrom(address, port)
}
