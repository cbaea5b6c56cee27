package lb

import (
	"io"
	"net"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// socket reads and writes a connection with raw system calls, which bypass the Go scheduler. The calls never
// block. A normal write runs the network stack and takes long enough for the runtime to wake another thread, which
// costs more than the write itself.
type socket struct {
	raw     syscall.RawConn
	buffers *sync.Pool
	// tryRead and tryWrite are bound once and store their results in the fields below, to avoid an allocation for
	// each read and write.
	tryRead, tryWrite func(fd uintptr) (done bool)
	buf               *buffer
	data              []byte
	errno             syscall.Errno
}

// newSocket wraps a connection. The result must be used by only one goroutine.
func newSocket(conn *net.TCPConn, buffers *sync.Pool) *socket {
	raw, _ := conn.SyscallConn() // fails only for a nil conn
	s := &socket{raw: raw, buffers: buffers}
	s.tryRead = s.receive
	s.tryWrite = s.send
	return s
}

// read waits for data, and only then takes a buffer from the pool. The caller must put the buffer back.
func (s *socket) read() (buf *buffer, n int, err error) {
	err = s.outcome(s.raw.Read(s.tryRead))
	buf = s.buf
	n = len(s.data)
	s.buf = nil
	s.data = nil
	if err == nil && n == 0 {
		err = io.EOF
	}
	return buf, n, err
}

func (s *socket) receive(fd uintptr) bool {
	buf, _ := s.buffers.Get().(*buffer)
	if buf == nil {
		buf = new(buffer)
	}
	if n := s.transfer(unix.SYS_RECVFROM, fd, buf[:]); n > 0 {
		s.buf = buf
		s.data = buf[:n]
	} else {
		s.buffers.Put(buf)
	}
	return s.errno != unix.EAGAIN
}

func (s *socket) write(data []byte) error {
	s.data = data
	s.errno = 0
	err := s.outcome(s.raw.Write(s.tryWrite))
	s.data = nil
	return err
}

func (s *socket) send(fd uintptr) bool {
	s.errno = 0
	for s.errno == 0 && len(s.data) > 0 {
		n := s.transfer(unix.SYS_SENDTO, fd, s.data)
		s.data = s.data[n:]
	}
	return s.errno != unix.EAGAIN
}

func (s *socket) transfer(call, fd uintptr, data []byte) int {
	n, _, errno := unix.RawSyscall6(call, fd, uintptr(unsafe.Pointer(&data[0])), uintptr(len(data)), unix.MSG_DONTWAIT|unix.MSG_NOSIGNAL, 0, 0)
	s.errno = errno
	if errno != 0 {
		return 0
	}
	return int(n)
}

func (s *socket) outcome(waitErr error) error {
	if waitErr == nil && s.errno != 0 {
		return s.errno
	}
	return waitErr
}
