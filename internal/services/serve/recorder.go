package serve

import (
	"log/slog"
	"maps"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/upikit/upikit/dns"
	"github.com/upikit/upikit/httpserve"
	"github.com/upikit/upikit/internal/services/control"
	"github.com/upikit/upikit/report"
)

const (
	// maxStrangers bounds the clients that are not planned nodes.
	maxStrangers = 256
	maxRecent    = 200
	maxText      = 256
)

// recorder keeps what the servers see, in bounded memory.
type recorder struct {
	log     *slog.Logger
	started time.Time
	totals  totals

	mu       sync.Mutex
	planned  map[netip.Addr]string
	clients  map[netip.Addr]control.Client
	queries  ring[control.Query]
	fetches  ring[control.Fetch]
	upstream control.Upstream
	warned   time.Time
}

func newRecorder(plan report.Plan, log *slog.Logger) *recorder {
	r := &recorder{log: log, started: time.Now(), totals: newTotals(), clients: map[netip.Addr]control.Client{}}
	r.expect(plan)
	return r
}

// expect names the clients that are recorded however many others there are.
func (r *recorder) expect(plan report.Plan) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.planned = map[netip.Addr]string{}
	for _, node := range plan.Nodes {
		r.planned[node.Address] = node.Name
	}
}

func (r *recorder) query(q dns.Query) {
	now := time.Now()
	r.totals.query(q)
	r.touch(q.Client, func(c *control.Client) { c.LastQuery = now })
	r.mu.Lock()
	defer r.mu.Unlock()
	r.queries.add(control.Query{Time: now, Client: q.Client, Name: printable(q.Name), Type: q.Type, Result: q.Result, Forwarded: q.Forwarded})
	switch {
	case q.Err != nil:
		r.upstream.LastFailure, r.upstream.LastError = now, printable(q.Err.Error())
		r.upstream.Failures++
		if now.Sub(r.warned) > time.Minute {
			r.warned = now
			r.log.Warn("cannot forward a DNS query", "error", r.upstream.LastError)
		}
	case q.Forwarded:
		r.upstream.LastAnswer, r.upstream.Failures = now, 0
	}
}

func (r *recorder) fetch(f httpserve.Fetch) {
	now, first := time.Now(), false
	r.totals.fetch(f)
	if f.Complete && slices.Contains(roleFiles(), strings.TrimPrefix(f.Path, "/")) {
		r.touch(f.Client, func(c *control.Client) { first, c.ConfigFetched = c.ConfigFetched.IsZero(), now })
	}
	if f.Status == http.StatusOK && (f.Path == "/"+control.RootfsFile || strings.HasPrefix(f.Path, "/nodes/")) {
		r.touch(f.Client, func(c *control.Client) { c.LastInstall = now })
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.fetches.add(control.Fetch{Time: now, Client: f.Client, Method: printable(f.Method), Path: printable(f.Path), Status: f.Status})
	if node := r.planned[f.Client]; first && node != "" {
		r.log.Info("a node fetched its config", "node", node, "path", f.Path)
	}
}

func (r *recorder) api(client netip.Addr) {
	r.touch(client, func(c *control.Client) { c.LastAPI = time.Now() })
}

func (r *recorder) mcs(client netip.Addr) {
	r.touch(client, func(c *control.Client) { c.LastMCS = time.Now() })
}

func (r *recorder) touch(address netip.Addr, change func(*control.Client)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	client, known := r.clients[address]
	if known || r.planned[address] != "" || len(r.clients) < maxStrangers {
		change(&client)
		r.clients[address] = client
	}
}

func (r *recorder) snapshot() control.Observations {
	r.mu.Lock()
	defer r.mu.Unlock()
	return control.Observations{Started: r.started, Clients: maps.Clone(r.clients), Queries: r.queries.list(), Fetches: r.fetches.list(), Upstream: r.upstream}
}

// printable makes text from the network short, and harmless to a terminal.
func printable(text string) string {
	if len(text) > maxText {
		text = text[:maxText-3] + "..."
	}
	// The copy lets go of the request that the text is a slice of.
	return strings.Clone(strings.Map(func(r rune) rune {
		if r < ' ' || r > '~' {
			return '?'
		}
		return r
	}, text))
}

// ring keeps the last maxRecent items.
type ring[T any] struct {
	items  []T
	oldest int
}

func (r *ring[T]) add(item T) {
	if len(r.items) < maxRecent {
		r.items = append(r.items, item)
		return
	}
	r.items[r.oldest] = item
	r.oldest = (r.oldest + 1) % maxRecent
}

func (r *ring[T]) list() []T { return slices.Concat(r.items[r.oldest:], r.items[:r.oldest]) }
