package vm

import (
	"testing"

	"github.com/digitalocean/go-libvirt/socket"
)

func TestPacketsAreOrdered(t *testing.T) {
	kinds := map[rune]socket.Header{
		'R': {Serial: 1, Type: socket.Reply, Status: socket.StatusOK},
		'X': {Serial: 1, Type: socket.Reply, Status: socket.StatusError},
		'd': {Serial: 1, Type: socket.Stream, Status: socket.StatusContinue},
		'.': {Serial: 1, Type: socket.Stream, Status: socket.StatusContinue},
		'!': {Serial: 1, Type: socket.Stream, Status: socket.StatusError},
		'N': {Serial: 2, Type: socket.Reply, Status: socket.StatusOK},
	}
	for sent, want := range map[string]string{
		"Rdd.N":  "Rdd.N",
		"dRd.N":  "Rdd.N",
		"d.RN":   "Rd.N",
		"R!!RN!": "R!N",
		"d.XN":   "XN",
	} {
		var conn orderedConn
		for _, kind := range sent {
			conn.enqueue(packet{Header: kinds[kind], wire: []byte{byte(kind)}, empty: kind == '.'})
		}
		if got := conn.ready.String(); got != want {
			t.Errorf("%s was delivered as %s, want %s", sent, got, want)
		}
	}
}
