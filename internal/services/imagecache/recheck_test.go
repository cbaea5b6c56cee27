package imagecache

import (
	"net/netip"
	"testing"
	"time"
)

func TestOnlyARetryHasABlobHashed(t *testing.T) {
	var seen retries
	began, node, other := time.Now(), netip.MustParseAddr("127.0.0.2"), netip.MustParseAddr("127.0.0.3")
	for _, pull := range []struct {
		name   string
		client netip.Addr
		after  time.Duration
		hashed bool
	}{
		{"the first pull", node, 0, false},
		{"another node's", other, time.Second, false},
		{"a rebuild's", node, time.Hour, false},
		{"a retry after the kubelet's longest pause", node, time.Hour + 5*time.Minute, true},
		{"one more", node, time.Hour + 6*time.Minute, false},
	} {
		if got := seen.isFirstRetry(blobRequest{pull.client, "blob"}, began.Add(pull.after)); got != pull.hashed {
			t.Errorf("%s: hashed is %t", pull.name, got)
		}
	}
}
