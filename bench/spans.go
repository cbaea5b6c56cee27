package main

import (
	"encoding/binary"
	"io"
	"net"
	"slices"
	"sync"
	"time"
)

type span struct{ began, ended time.Time }

// covered returns how much of the window is covered by at least one span.
func covered(spans []span, window span) (total time.Duration) {
	reached := window.began
	for _, s := range slices.SortedFunc(slices.Values(spans), func(a, b span) int { return a.began.Compare(b.began) }) {
		from := max(s.began.Sub(reached), 0)
		to := min(s.ended.Sub(reached), window.ended.Sub(reached))
		if to > from {
			total += to - from
			reached = reached.Add(to)
		}
	}
	return total
}

// libvirtCalls is a proxy in front of libvirt's socket. It records the time span from each call to its reply.
type libvirtCalls struct {
	mu    sync.Mutex
	spans []span
}

func relayLibvirt(b *bench) (*libvirtCalls, error) {
	calls := new(libvirtCalls)
	// upikit tries the modular daemon's socket first. It would treat a socket set in lab.yaml as a remote host, and
	// skip some work.
	listener, err := net.Listen("unix", "/run/libvirt/virtqemud-sock")
	if err != nil {
		return nil, err
	}
	b.addCleanup(func() { listener.Close() })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go calls.relay(client)
		}
	}()
	return calls, nil
}

// drain returns the spans that were recorded since the last call.
func (c *libvirtCalls) drain() (spans []span) {
	c.mu.Lock()
	defer c.mu.Unlock()
	spans = c.spans
	c.spans = nil
	return spans
}

func (c *libvirtCalls) relay(client net.Conn) {
	defer client.Close()
	daemon, err := net.Dial("unix", "/run/libvirt/libvirt-sock")
	if err != nil {
		return
	}
	const call, reply = 0, 1
	asked := map[uint32]time.Time{}
	note := func(h packetHeader) {
		c.mu.Lock()
		defer c.mu.Unlock()
		switch h.Type {
		case call:
			asked[h.Serial] = time.Now()
		case reply:
			c.spans = append(c.spans, span{asked[h.Serial], time.Now()})
		}
	}
	go copyPackets(daemon, client, note)
	copyPackets(client, daemon, note)
}

// packetHeader begins each packet of libvirt's protocol. Length includes it.
type packetHeader struct{ Length, Program, Version, Procedure, Type, Serial, Status uint32 }

func copyPackets(to, from net.Conn, note func(packetHeader)) {
	defer to.Close()
	for h := (packetHeader{}); binary.Read(from, binary.BigEndian, &h) == nil; {
		note(h)
		if binary.Write(to, binary.BigEndian, h) != nil {
			return
		}
		if _, err := io.CopyN(to, from, int64(h.Length)-int64(binary.Size(h))); err != nil {
			return
		}
	}
}
