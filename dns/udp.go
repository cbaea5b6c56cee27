package dns

import (
	"context"
	"errors"
	"net"
	"net/netip"

	"golang.org/x/sync/errgroup"
)

// udpServer answers the queries of one UDP socket. It starts a goroutine in group only for a query that is forwarded.
type udpServer struct {
	*Server
	conn     *net.UDPConn
	upstream *forwarder
	group    *errgroup.Group
	recent   recentReplies
}

// serve answers queries until ctx is done.
func (s *udpServer) serve(ctx context.Context) error {
	packets, err := newBatch(s.conn)
	if err != nil {
		return err
	}
	for ctx.Err() == nil {
		n, err := packets.receive()
		if errors.Is(err, net.ErrClosed) && ctx.Err() == nil {
			return err
		}
		for i := range n {
			query, client := packets.query(i)
			if reply := s.answer(ctx, query, client); len(reply) > 0 {
				packets.addReply(i, reply)
			}
		}
		packets.send()
	}
	return nil
}

// answer returns the reply to a query. It returns nil if there is no reply, or if the reply is sent later.
func (s *udpServer) answer(ctx context.Context, query []byte, client netip.AddrPort) []byte {
	current := s.current.Load()
	if reply := s.recent.repeat(current, query, client.Addr().Unmap()); reply != nil {
		return reply
	}
	x := current.startExchange(query, "udp", client)
	if x == nil {
		return nil
	}
	if x.forwarded && s.upstream.acquireSlot(x) {
		s.group.Go(func() error {
			s.upstream.resolve(ctx, x)
			_, _ = s.conn.WriteToUDPAddrPort(x.finish(), client)
			return nil
		})
		return nil
	}
	reply := x.finish()
	s.recent.add(x, query, reply)
	return reply
}
