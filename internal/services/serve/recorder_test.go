package serve

import (
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"strings"
	"testing"

	"github.com/upikit/upikit/dns"
	"github.com/upikit/upikit/httpserve"
)

func TestRecorderIsBoundedAndPrintable(t *testing.T) {
	plan := testPlan("127.0.0.")
	node := plan.Nodes[1].Address
	r := newRecorder(plan, slog.New(slog.DiscardHandler))
	unknownClient := netip.MustParseAddr("127.1.0.0")
	for i := range 1000 {
		unknownClient = unknownClient.Next()
		r.recordQuery(dns.Query{Client: unknownClient, Name: fmt.Sprint(i), Forwarded: true, Err: errors.New("down")})
	}
	r.recordFetch(httpserve.Fetch{Client: node, Path: "/\x1b[2J\u202e\xff" + strings.Repeat("x", 9000)})
	r.recordFetch(httpserve.Fetch{Client: node, Path: "/master.ign"})
	r.recordFetch(httpserve.Fetch{Client: node, Path: "/nodes/control0.ign", Complete: true})
	r.recordAPIConnection(node)
	seen := r.snapshot()
	if len(seen.Clients) != maxUnknownClients+1 || seen.Clients[node].LastAPI.IsZero() || !seen.Clients[node].ConfigFetched.IsZero() {
		t.Errorf("%d clients, the node as %+v", len(seen.Clients), seen.Clients[node])
	}
	if len(seen.Queries) != maxRecent || seen.Queries[0].Name != "800" || seen.Queries[maxRecent-1].Name != "999" {
		t.Errorf("queries: %+v", seen.Queries)
	}
	if path := seen.Fetches[0].Path; !strings.HasPrefix(path, "/?[2J??x") || len(path) > maxText {
		t.Errorf("path %q", path)
	}
	r.recordQuery(dns.Query{Client: node, Forwarded: true})
	if after := r.snapshot().Upstream; seen.Upstream.Failures != 1000 || after.Failures != 0 {
		t.Errorf("upstream was %+v, then %+v", seen.Upstream, after)
	}
}
