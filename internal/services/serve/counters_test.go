package serve

import (
	"fmt"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/upikit/upikit/httpserve"
)

func TestRequestPathsAddNoMetricSeries(t *testing.T) {
	counted := newCounters()
	counted.countFetch(httpserve.Fetch{Path: "/master.ign", Status: 200})
	for i := range 300 {
		counted.countFetch(httpserve.Fetch{Path: fmt.Sprintf("/\xff%d", i), Status: 404})
		counted.countFetch(httpserve.Fetch{Path: fmt.Sprintf("/nodes/%d.ign", i), Status: 404})
	}
	must(t, testutil.CollectAndCompare(counted.fetches, strings.NewReader(`
# HELP upikit_fetches_total Requests to the Ignition server, by file and HTTP status.
# TYPE upikit_fetches_total counter
upikit_fetches_total{code="200",file="master.ign"} 1
upikit_fetches_total{code="404",file="nodes"} 300
upikit_fetches_total{code="404",file="other"} 300
`)))
}
