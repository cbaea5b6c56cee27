package lb

import (
	"bytes"
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

const (
	// copySize is the most that one read copies. A socket that has this much ready is spliced instead.
	copySize = 32 << 10
	// spliceSize is the most that one splice moves, and so also the most that a stalled direction keeps in memory.
	spliceSize = 256 << 10
)

// relay moves data between sockets. All connections of a loop share its buffer and its pipe, which are both empty
// between calls, so an idle connection uses neither.
type relay struct {
	buffer          [copySize]byte
	pipeOut, pipeIn int
	// pipeIsBroken is set if data may be left in the pipe. That data must never reach another connection.
	pipeIsBroken bool
}

func newRelay() (*relay, error) {
	var pipe [2]int
	if err := unix.Pipe2(pipe[:], unix.O_NONBLOCK|unix.O_CLOEXEC); err != nil {
		return nil, os.NewSyscallError("pipe2", err)
	}
	// Ignore the error: a pipe of the default size is only slower.
	_, _ = unix.FcntlInt(uintptr(pipe[0]), unix.F_SETPIPE_SZ, spliceSize)
	return &relay{pipeOut: pipe[0], pipeIn: pipe[1]}, nil
}

// move passes on some of the data that src has received, if there is any. What dst cannot take is left in dst.unsent. At
// the end of the stream, readErr is io.EOF.
func (r *relay) move(dst, src *endpoint) (readErr, writeErr error) {
	if src.bulk && !r.pipeIsBroken {
		return r.splice(dst, src)
	}
	n, err := unix.Read(src.fd(), r.buffer[:])
	if err != nil {
		return unlessBusy(err), nil
	}
	if n == 0 {
		return io.EOF, nil
	}
	src.bulk = n == copySize
	dst.unsent = r.buffer[:n]
	flags := 0
	if src.ending {
		// The next read does not wait, so the last data and the end of the stream can share a packet.
		flags = unix.MSG_MORE
	}
	writeErr = flush(dst, flags)
	dst.unsent = bytes.Clone(dst.unsent)
	return nil, writeErr
}

// splice is like move, but the data stays inside the kernel. It leaves the end of the stream for a later read to find,
// because splice also returns nothing when it reaches TCP's urgent data.
func (r *relay) splice(dst, src *endpoint) (readErr, writeErr error) {
	received, err := unix.Splice(src.fd(), nil, r.pipeIn, nil, spliceSize, unix.SPLICE_F_NONBLOCK)
	src.bulk = received >= copySize
	if received <= 0 {
		return unlessBusy(err), nil
	}
	sent, err := unix.Splice(r.pipeOut, nil, dst.fd(), nil, int(received), unix.SPLICE_F_NONBLOCK)
	if left := received - max(sent, 0); left > 0 {
		dst.unsent, readErr = r.emptyPipe(int(left))
	}
	return readErr, unlessBusy(err)
}

// emptyPipe returns the contents of the pipe, whose size is known.
func (r *relay) emptyPipe(size int) ([]byte, error) {
	data := make([]byte, size)
	if n, _ := unix.Read(r.pipeOut, data); n != size {
		r.pipeIsBroken = true
		return nil, io.ErrUnexpectedEOF
	}
	return data, nil
}

func (r *relay) close() {
	unix.Close(r.pipeOut)
	unix.Close(r.pipeIn)
}

// flush sends as much of the endpoint's unsent data as its socket takes.
func flush(e *endpoint, flags int) error {
	n, err := unix.SendmsgN(e.fd(), e.unsent, nil, nil, flags|unix.MSG_NOSIGNAL)
	if err != nil {
		return unlessBusy(err)
	}
	e.unsent = e.unsent[n:]
	if len(e.unsent) == 0 {
		e.unsent = nil
	}
	return nil
}

// unlessBusy returns nil for an error that only means that the call must be repeated after the next event.
func unlessBusy(err error) error {
	if errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EINTR) {
		return nil
	}
	return err
}
