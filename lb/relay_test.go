package lb

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"testing"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

// TestDataStaysIntact runs many connections through one loop, which share its buffer and its pipe. Their sizes lie around
// the limits of the relay, their small socket buffers cause partial writes, and some are reset in the middle.
func TestDataStaysIntact(t *testing.T) {
	a, _ := echo(t, "end")
	f := serve(t, Config{Backends: []Backend{a}})
	f.await(true)
	var clients errgroup.Group
	clients.SetLimit(24)
	for seed := range byte(200) {
		conn := f.dial(1)
		clients.Go(func() error {
			defer conn.Close()
			if err := exchangeRandomData(conn, seed); err != nil {
				return fmt.Errorf("seed %d: %w", seed, err)
			}
			return nil
		})
	}
	must(t, clients.Wait())
	f.awaitNoConnections()
}

func exchangeRandomData(conn *net.TCPConn, seed byte) error {
	source := rand.NewChaCha8([32]byte{seed})
	random := rand.New(source)
	sizes := []int{1, 100, copySize, 2 * copySize, spliceSize, 4 * spliceSize}
	var chunks net.Buffers
	for range random.IntN(12) {
		chunk := make([]byte, sizes[random.IntN(len(sizes))]+random.IntN(3)-1)
		_, _ = source.Read(chunk)
		chunks = append(chunks, chunk)
	}
	want := append(bytes.Join(chunks, nil), "end"...)
	var received io.Reader = conn
	if random.IntN(4) == 0 {
		want = want[:random.IntN(len(want))]
		received = io.LimitReader(conn, int64(len(want)))
		_ = conn.SetLinger(0)
	}
	if random.IntN(2) == 0 {
		_ = conn.SetReadBuffer(128 << 10)
	}
	go func() {
		for _, chunk := range chunks {
			_, _ = conn.Write(chunk)
		}
		_ = conn.CloseWrite()
	}()
	got, err := io.ReadAll(received)
	if err == nil && !bytes.Equal(got, want) {
		return fmt.Errorf("the %d bytes received differ from the %d sent", len(got), len(want))
	}
	return err
}

func TestAStalledReaderGetsEveryByteInOrder(t *testing.T) {
	inBothDirections(t, "stalled", defaultTimeouts(), func(t *testing.T, _ fixture, a, b *net.TCPConn) {
		// The sender is far ahead of this reader, so the relay's writes are partial again and again.
		sent := make([]byte, 24<<20)
		_, _ = rand.NewChaCha8([32]byte{}).Read(sent)
		go func() {
			_, _ = a.Write(sent)
			a.Close()
		}()
		got := make([]byte, 512)
		for offset := 0; offset < len(sent); offset += len(got) {
			if _, err := io.ReadFull(b, got); err != nil || !bytes.Equal(got, sent[offset:offset+len(got)]) {
				t.Fatalf("wrong data at offset %d: %v", offset, err)
			}
		}
	})
}

func TestTheLastWordsOfAFailedPeerArrive(t *testing.T) {
	inBothDirections(t, "during an upload", defaultTimeouts(), func(t *testing.T, f fixture, a, b *net.TCPConn) {
		fill(t, b)
		fmt.Fprint(a, "too large")
		// Closing with unread data resets the connection.
		a.Close()
		if got, _ := io.ReadAll(b); string(got) != "too large" {
			t.Errorf("received %q", got)
		}
		f.awaitNoConnections()
	})
}

func TestUrgentDataDoesNotEndOrStallAStream(t *testing.T) {
	_, client, backend := connectThrough(t, defaultTimeouts())
	const size = 4 * spliceSize
	raw, err := client.SyscallConn()
	must(t, err)
	go func() {
		_, _ = client.Write(make([]byte, size))
		_ = raw.Write(func(fd uintptr) bool { return unix.Send(int(fd), []byte{1}, unix.MSG_OOB) == nil })
		_, _ = client.Write(make([]byte, size))
		_ = client.CloseWrite()
	}()
	if n, err := io.Copy(io.Discard, backend); err != nil || n != 2*size {
		t.Errorf("received %d bytes: %v", n, err)
	}
}
