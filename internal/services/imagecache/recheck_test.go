package imagecache

import (
	"net/netip"
	"testing"
	"time"
)

func TestBlobIsHashedOnlyOnTheFirstRetry(t *testing.T) {
	var seen retries
	began := time.Now()
	node := netip.MustParseAddr("127.0.0.2")
	other := netip.MustParseAddr("127.0.0.3")
	for _, pull := range []struct {
		name   string
		client netip.Addr
		after  time.Duration
		hashed bool
	}{
		{"the first pull", node, 0, false},
		{"a pull by another node", other, time.Second, false},
		{"a pull after a rebuild", node, time.Hour, false},
		{"a retry after the kubelet's longest pause", node, time.Hour + 5*time.Minute, true},
		{"a second retry", node, time.Hour + 6*time.Minute, false},
	} {
		if got := seen.isFirstRetry(blobRequest{pull.client, "blob"}, began.Add(pull.after)); got != pull.hashed {
			t.Errorf("%s: hashed is %t", pull.name, got)
		}
	}
}
