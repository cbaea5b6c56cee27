//go:build !linux

package dns

import (
	"net"
	"net/netip"
)

// batchSize is 1, because only Linux reads several packets with one system call.
const batchSize = 1

// batch receives one UDP query at a time. Its methods are described in batch_linux.go.
type batch struct {
	conn   *net.UDPConn
	data   [maxQuerySize]byte
	length int
	client netip.AddrPort
}

func newBatch(conn *net.UDPConn) (*batch, error) { return &batch{conn: conn}, nil }

func (b *batch) receive() (n int, err error) {
	b.length, b.client, err = b.conn.ReadFromUDPAddrPort(b.data[:])
	if err != nil {
		return 0, err
	}
	return batchSize, nil
}

func (b *batch) query(int) ([]byte, netip.AddrPort) { return b.data[:b.length], b.client }

// addReply sends the reply at once. A client repeats its query if that fails.
func (b *batch) addReply(_ int, reply []byte) { _, _ = b.conn.WriteToUDPAddrPort(reply, b.client) }

func (b *batch) send() {}
