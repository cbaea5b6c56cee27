package vm

import (
	"bytes"
	"encoding/binary"
	"io"
	"net"

	"github.com/digitalocean/go-libvirt/socket"
)

// orderedConn passes a call's packets to go-libvirt in the only order that it can handle: the reply, then the stream up
// to its end, and nothing more. libvirt may send a download's data before the reply, and sends extra packets after an
// upload has filled the disk. go-libvirt would then lose the data or deadlock. orderedConn supports only one call at a
// time.
type orderedConn struct {
	net.Conn
	ready bytes.Buffer
	// streamSerial is the serial number of the call whose stream may pass, or 0.
	streamSerial int32
	// lastReplySerial is the serial number of the last reply. early contains the stream packets that arrived before
	// their reply.
	lastReplySerial int32
	early           []packet
}

type packet struct {
	socket.Header
	wire  []byte
	empty bool
}

func (c *orderedConn) Read(p []byte) (int, error) {
	for c.ready.Len() == 0 {
		next, err := readPacket(c.Conn)
		if err != nil {
			return 0, err
		}
		c.enqueue(next)
	}
	return c.ready.Read(p)
}

func (c *orderedConn) enqueue(p packet) {
	switch {
	case p.Type == socket.Reply && p.Serial > c.lastReplySerial:
		c.ready.Write(p.wire)
		c.lastReplySerial = p.Serial
		c.streamSerial = 0
		if p.Status == socket.StatusOK {
			c.streamSerial = p.Serial
		}
		early := c.early
		c.early = nil
		for _, waiting := range early {
			c.enqueue(waiting)
		}
	case p.Type == socket.Stream && p.Serial > c.lastReplySerial:
		c.early = append(c.early, p)
	case p.Serial == c.streamSerial:
		c.ready.Write(p.wire)
		if p.Status != socket.StatusContinue || p.empty {
			c.streamSerial = 0
		}
	}
}

func readPacket(r io.Reader) (packet, error) {
	var wire bytes.Buffer
	var head struct {
		Length uint32
		socket.Header
	}
	if err := binary.Read(io.TeeReader(r, &wire), binary.BigEndian, &head); err != nil {
		return packet{}, err
	}
	payload := int64(head.Length) - int64(wire.Len())
	if payload < 0 {
		return packet{}, io.ErrUnexpectedEOF
	}
	_, err := io.CopyN(&wire, r, payload)
	return packet{Header: head.Header, wire: wire.Bytes(), empty: payload == 0}, err
}
