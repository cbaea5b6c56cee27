package serve

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/upikit/upikit/dns"
	"github.com/upikit/upikit/httpserve"
	"github.com/upikit/upikit/internal/services/control"
)

// totals counts for /metrics. No label holds a client's text, so clients cannot add series without end.
type totals struct{ queries, fetches *prometheus.CounterVec }

func newTotals() totals {
	t := totals{
		queries: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "upikit_dns_queries_total", Help: "DNS queries answered, by response code.",
		}, []string{"result", "forwarded"}),
		fetches: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "upikit_fetches_total", Help: "Requests to the Ignition server, by file and HTTP status.",
		}, []string{"file", "code"}),
	}
	// A series that begins at 1 shows no increase, and this is the one to alert on.
	t.queries.WithLabelValues("SERVFAIL", "true")
	return t
}

func (t totals) query(q dns.Query) {
	t.queries.WithLabelValues(cmp.Or(q.Result, "other"), strconv.FormatBool(q.Forwarded)).Inc()
}

func (t totals) fetch(f httpserve.Fetch) {
	file, known := "other", slices.Concat(roleFiles(), control.BootFiles())
	if i := slices.Index(known, strings.TrimPrefix(f.Path, "/")); i >= 0 {
		file = known[i]
	} else if strings.HasPrefix(f.Path, "/nodes/") {
		file = "nodes"
	}
	t.fetches.WithLabelValues(file, strconv.Itoa(f.Status)).Inc()
}
