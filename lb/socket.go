package lb

import (
	"io"
	"net"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// socket reads and writes a connection without telling the scheduler of each system call.
// None of them blocks, but a write does the network stack's work and takes long enough
// for the runtime to wake another thread, which costs more than the write.
type socket struct {
	raw     syscall.RawConn
	buffers *sync.Pool
	// The attempts are bound once and leave their results here, so that a message costs no allocation.
	tryRead, tryWrite func(fd uintptr) (done bool)
	buf               *buffer
	data              []byte
	errno             syscall.Errno
}

// newSocket's result is for one goroutine.
func newSocket(conn *net.TCPConn, buffers *sync.Pool) *socket {
	raw, _ := conn.SyscallConn() // fails only for a nil conn
	s := &socket{raw: raw, buffers: buffers}
	s.tryRead, s.tryWrite = s.receive, s.send
	return s
}

// read waits for data, and only then takes a buffer, which the caller returns.
func (s *socket) read() (buf *buffer, n int, err error) {
	err = s.outcome(s.raw.Read(s.tryRead))
	buf, n, s.buf, s.data = s.buf, len(s.data), nil, nil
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
		s.buf, s.data = buf, buf[:n]
	} else {
		s.buffers.Put(buf)
	}
	return s.errno != unix.EAGAIN
}

func (s *socket) write(data []byte) error {
	s.data, s.errno = data, 0
	err := s.outcome(s.raw.Write(s.tryWrite))
	s.data = nil
	return err
}

func (s *socket) send(fd uintptr) bool {
	for s.errno = 0; s.errno == 0 && len(s.data) > 0; {
		n := s.transfer(unix.SYS_SENDTO, fd, s.data)
		s.data = s.data[n:]
	}
	return s.errno != unix.EAGAIN
}

func (s *socket) transfer(call, fd uintptr, data []byte) int {
	n, _, errno := unix.RawSyscall6(call, fd, uintptr(unsafe.Pointer(&data[0])), uintptr(len(data)), unix.MSG_DONTWAIT|unix.MSG_NOSIGNAL, 0, 0)
	if s.errno = errno; errno != 0 {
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
