package statuspage

import (
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
)

func TestMetrics(t *testing.T) {
	w := newFakeCluster()
	handler := New(w.source()).Metrics()
	scrape := func(wanted ...string) string {
		t.Helper()
		response := httptest.NewRecorder()
		handler.ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/metrics", nil))
		text := response.Body.String()
		if problems, err := promlint.New(response.Body).Lint(); err != nil || len(problems) > 0 {
			t.Errorf("%v %v in:\n%s", err, problems, text)
		}
		for _, want := range wanted {
			if !strings.Contains(text, "\nupikit_"+want) {
				t.Errorf("%s is missing from:\n%s", want, text)
			}
		}
		return text
	}
	text := scrape(`backend_up{node="bootstrap",port="6443"} 1`, `backend_up{node="control0",port="6443"} 0`,
		`backend_connections{node="bootstrap",port="6443"} 3`, `node_stage{node="control0",role="master",stage="csr"} 1`,
		`step_duration_seconds{state="applied",step="image"} 61`, `command_running 1`)

	manual, err := os.ReadFile("../../../docs/scripting.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range regexp.MustCompile(`(?m)^upikit_\w+`).FindAllString(text, -1) {
		if !strings.Contains(string(manual), "`"+name+"`") {
			t.Errorf("docs/scripting.md does not mention %s", name)
		}
	}

	w.injectText(hostile)
	w.change(func() {
		w.reported.Progress.Ended = true
		w.reported.Cluster.Taken = time.Now().Add(-1000 * time.Hour)
		w.observed.Config.Plan.Nodes = w.observed.Config.Plan.Nodes[:2]
	})
	if text := scrape(`command_running 0`, `report_age_seconds{part="cluster"} 3.6`); strings.Contains(text, "compute0") || strings.Contains(text, "script") {
		t.Errorf("a removed node or a client's text is in:\n%s", text)
	}
}
