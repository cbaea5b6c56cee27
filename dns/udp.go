package dns

import (
	"context"
	"errors"
	"net"

	"golang.org/x/net/ipv4"
	"golang.org/x/sync/errgroup"
)

// batchSize is the maximum number of packets that one system call reads or writes.
const batchSize = 32

// serveUDP answers UDP queries until ctx is done. It starts a goroutine only for a query that is forwarded.
func (s *Server) serveUDP(ctx context.Context, group *errgroup.Group, conn *net.UDPConn, upstream *forwarder) error {
	// The batch methods of package ipv4 also work on an IPv6 socket.
	batches := ipv4.NewPacketConn(conn)
	queries := make([]ipv4.Message, batchSize)
	replies := make([]ipv4.Message, 0, batchSize)
	for i := range queries {
		queries[i].Buffers = [][]byte{make([]byte, maxQuerySize)}
	}
	for ctx.Err() == nil {
		n, err := batches.ReadBatch(queries, 0)
		if errors.Is(err, net.ErrClosed) && ctx.Err() == nil {
			return err
		}
		if err != nil {
			continue
		}
		replies = replies[:0]
		for _, query := range queries[:n] {
			client := query.Addr.(*net.UDPAddr).AddrPort()
			x := s.current.Load().startExchange(query.Buffers[0][:query.N], "udp", client)
			switch {
			case x == nil:
			case x.forwarded && upstream.acquireSlot(x):
				group.Go(func() error {
					upstream.resolve(ctx, x)
					_, _ = conn.WriteToUDPAddrPort(x.finish(), client)
					return nil
				})
			default:
				replies = append(replies, ipv4.Message{Buffers: [][]byte{x.finish()}, Addr: query.Addr})
			}
		}
		sendReplies(batches, replies)
	}
	return nil
}

// sendReplies sends a batch of replies. It skips a reply that cannot be sent, so that other clients still get
// theirs.
func sendReplies(conn *ipv4.PacketConn, replies []ipv4.Message) {
	for len(replies) > 0 {
		sent, _ := conn.WriteBatch(replies, 0)
		replies = replies[max(sent, 1):]
	}
}
