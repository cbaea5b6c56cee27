package vm

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"net"
	"time"

	"github.com/digitalocean/go-libvirt"
	"github.com/digitalocean/go-libvirt/socket"
)

// session is one connection, used by one operation at a time.
type session struct {
	*libvirt.Libvirt
	conn net.Conn
	// local says that the daemon's files are this host's.
	local bool
	// spent says that it must not be used for another operation.
	spent bool
}

func (s *session) close() { _ = s.conn.Close() }

// leave says goodbye before it closes, or libvirt would log an I/O error.
func (s *session) leave() {
	defer s.close()
	defer time.AfterFunc(time.Second, s.close).Stop()
	_ = s.ConnectClose()
}

// await runs op until it returns or ctx ends. After an error the caller closes s,
// which ends op too.
func await[T any](ctx context.Context, s *session, op func(*session) (T, error)) (T, error) {
	type outcome struct {
		result T
		err    error
	}
	done := make(chan outcome, 1)
	go func() {
		result, err := op(s)
		done <- outcome{result, err}
	}()
	select {
	case o := <-done:
		return o.result, o.err
	case <-ctx.Done():
		var none T
		return none, ctx.Err()
	}
}

// guardedConn drops what libvirt sends on a stream after the packet that ends it, as
// it does when an upload fills the disk. go-libvirt would deadlock on it.
type guardedConn struct {
	net.Conn
	packet bytes.Buffer
	// ended is the serial number of the last stream that ended. Serials start at 1.
	ended int32
}

func (c *guardedConn) Read(p []byte) (int, error) {
	for c.packet.Len() == 0 {
		if err := c.readPacket(); err != nil {
			c.packet.Reset()
			return 0, err
		}
	}
	return c.packet.Read(p)
}

func (c *guardedConn) readPacket() error {
	var head struct {
		Length uint32
		socket.Header
	}
	if err := binary.Read(io.TeeReader(c.Conn, &c.packet), binary.BigEndian, &head); err != nil {
		return err
	}
	payload := int64(head.Length) - int64(c.packet.Len())
	if _, err := io.CopyN(&c.packet, c.Conn, payload); err != nil {
		return err
	}
	switch {
	case payload < 0:
		return io.ErrUnexpectedEOF
	case head.Serial == c.ended:
		c.packet.Reset()
	case head.Type == socket.Stream && (head.Status != socket.StatusContinue || payload == 0):
		c.ended = head.Serial
	}
	return nil
}
