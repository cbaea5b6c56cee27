package dns

import (
	"bytes"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/miekg/dns"
)

// TestARepeatedReplyEqualsANewOne sends valid and damaged queries from several clients while the zone changes.
func TestARepeatedReplyEqualsANewOne(t *testing.T) {
	var reported []Query
	cfg := config()
	cfg.OnQuery = func(q Query) { reported = append(reported, q) }
	server, err := New(cfg, slog.New(slog.DiscardHandler))
	must(t, err)
	// This forwarder has no slots, so it fails every query at once.
	udp := &udpServer{Server: server, upstream: &forwarder{}}
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 20000 {
		if i%5000 == 4999 {
			cfg.Records[0].Address = cfg.Records[0].Address.Next()
			must(t, server.Update(cfg))
		}
		query := randomQuery(t, random)
		client := netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, byte(random.IntN(2)), byte(random.IntN(3))}), 53)
		var want []byte
		if x := server.current.Load().startExchange(query, "udp", client); x != nil {
			if x.forwarded {
				udp.upstream.acquireSlot(x)
			}
			want = x.finish()
		}
		wantReport := fmt.Sprint(reported)
		reported = nil
		got := udp.answer(t.Context(), slices.Clone(query), client)
		if !bytes.Equal(got, want) || fmt.Sprint(reported) != wantReport {
			t.Fatalf("query %x from %s: got %x and %v, want %x and %s", query, client, got, reported, want, wantReport)
		}
		reported = nil
		if len(udp.recent.replies) > maxRecentReplies {
			t.Fatalf("%d replies are stored", len(udp.recent.replies))
		}
	}
	for _, reply := range udp.recent.replies {
		if reply.summary.Forwarded {
			t.Errorf("a forwarded reply is stored: %+v", reply.summary)
		}
	}
	if len(udp.recent.replies) == 0 {
		t.Error("no reply is stored")
	}
}

func randomQuery(t *testing.T, random *rand.Rand) []byte {
	names := []string{"api.okd.test.", "API.okd.test.", "a.apps.okd.test.", "missing.okd.test.", "99.0.0.127.in-addr.arpa.", "quay.example."}
	types := []uint16{dns.TypeA, dns.TypeAAAA, dns.TypePTR}
	query := question(names[random.IntN(len(names))], types[random.IntN(len(types))])
	query.Id = uint16(random.Uint32())
	if random.IntN(2) == 0 {
		query.SetEdns0(1232, random.IntN(2) == 0)
	}
	packet, err := query.Pack()
	must(t, err)
	switch random.IntN(10) {
	case 0:
		packet[random.IntN(len(packet))] = byte(random.Uint32())
	case 1:
		packet = packet[:random.IntN(len(packet))]
	case 2:
		// This name is a pointer to the ID, so the reply depends on the ID.
		packet = append(packet[:headerSize], 0xc0, 0, 0, 1, 0, 1)
		packet[0] = byte(random.IntN(2))
		packet[11] = 0
	}
	return packet
}

// TestEveryClientOfABatchGetsItsOwnReply queues more than one batch before the server starts.
func TestEveryClientOfABatchGetsItsOwnReply(t *testing.T) {
	for _, host := range []string{"127.0.0.1", "::1"} {
		t.Run(host, func(t *testing.T) {
			udp, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.ParseIP(host)})
			if err != nil {
				t.Skipf("this host does not have the address: %v", err)
			}
			_, tcp, _ := listen(t)
			var clients []*dns.Conn
			for id := range uint16(2*batchSize + 1) {
				client, err := dns.Dial("udp", udp.LocalAddr().String())
				must(t, err)
				defer client.Close()
				must(t, client.SetDeadline(time.Now().Add(time.Minute)))
				// A short packet gets no reply, so queries and replies have different positions in the batch.
				_, err = client.Conn.Write([]byte{0})
				must(t, err)
				query := question("api.okd.test.", dns.TypeA)
				query.Id = id
				must(t, client.WriteMsg(query))
				clients = append(clients, client)
			}
			cfg := config()
			cfg.OnQuery = func(q Query) {
				if q.Client.String() != host {
					t.Errorf("the query came from %s", q.Client)
				}
			}
			server, err := New(cfg, slog.New(slog.DiscardHandler))
			must(t, err)
			done := make(chan error)
			go func() { done <- server.Serve(t.Context(), udp, tcp) }()
			t.Cleanup(func() { must(t, <-done) })
			for id, client := range clients {
				reply, err := client.ReadMsg()
				must(t, err)
				if int(reply.Id) != id || summary(reply) != "NOERROR 127.0.0.99" {
					t.Errorf("client %d got %v", id, reply)
				}
			}
		})
	}
}
