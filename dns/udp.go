package dns

import (
	"context"
	"errors"
	"net"

	"golang.org/x/net/ipv4"
	"golang.org/x/sync/errgroup"
)

// batchSize is how many waiting queries one system call takes, and one answers.
const batchSize = 32

// serveUDP answers the zone's names in line, so that only forwards cost a goroutine.
func (s *Server) serveUDP(ctx context.Context, group *errgroup.Group, conn *net.UDPConn, upstream *forwarder) error {
	// Its batches serve a socket of either family.
	batches := ipv4.NewPacketConn(conn)
	queries, replies := make([]ipv4.Message, batchSize), make([]ipv4.Message, 0, batchSize)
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
			x := s.current.Load().begin(query.Buffers[0][:query.N], "udp", client)
			switch {
			case x == nil:
			case x.forwarded && upstream.admit(x):
				group.Go(func() error {
					upstream.resolve(ctx, x)
					_, _ = conn.WriteToUDPAddrPort(x.finish(), client)
					return nil
				})
			default:
				replies = append(replies, ipv4.Message{Buffers: [][]byte{x.finish()}, Addr: query.Addr})
			}
		}
		send(batches, replies)
	}
	return nil
}

// send passes over a reply that cannot be sent, which must not cost other clients theirs.
func send(conn *ipv4.PacketConn, replies []ipv4.Message) {
	for len(replies) > 0 {
		sent, _ := conn.WriteBatch(replies, 0)
		replies = replies[max(sent, 1):]
	}
}
