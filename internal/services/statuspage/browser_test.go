package statuspage

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/upikit/upikit/internal/services/control"
	"github.com/upikit/upikit/internal/services/statuspage/browsertest"
	"github.com/upikit/upikit/report"
)

// TestInChromium never reloads the page, so each change must appear automatically. The page is under a prefix, as behind a proxy.
func TestInChromium(t *testing.T) {
	w := newFakeCluster()
	page := http.StripPrefix("/relay", New(w.source()))
	var down atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		if down.Load() {
			panic(http.ErrAbortHandler)
		}
		page.ServeHTTP(out, r)
	}))
	defer server.Close()
	tab := browsertest.Open(t, server.URL+"/relay/stats")
	expectEval := func(expression, want string) {
		t.Helper()
		if got := tab.Eval(expression); got != want {
			t.Errorf("%s is %q, want %q", expression, got, want)
		}
	}
	const reached = `[...document.querySelectorAll("#node-control0 .reached")].map(e => e.innerText)`

	expectEval(`location.pathname + location.hash`, "/relay/#backends")
	tab.Await("#freshness", "upikit up is running")
	tab.Await("#steps", "1m\u00a001s", "Wait for the control plane")
	tab.Await("#findings", "do not resolve", "first seen 3h")
	tab.Await("#operators", "1 of 2 ready", "waiting for a quorum")
	tab.Await("#backends", "backup, 3\u00a0open")
	tab.Await("#queries", "control0", "api-int.okd.test.")
	expectEval(reached, "lease,DNS,config,API,CSR")
	tab.CheckScreens("bootstrapping")
	tab.Screen(1440, 900, "dark")
	expectEval(`getComputedStyle(document.body).backgroundColor`, "rgb(13, 18, 24)")
	tab.Screen(1440, 900, "light")
	expectEval(`getComputedStyle(document.body).backgroundColor`, "rgb(238, 241, 245)")

	tab.Eval(`getSelection().selectAllChildren(document.querySelector("#findings article b"))`)
	w.change(func() {
		w.reported.Cluster.Status.Nodes = []report.NodeStatus{{Name: "control0", Stage: report.StageReady}}
	})
	tab.Await("#node-control0 .tag", "Ready")
	expectEval(`getSelection()`, "names outside the cluster do not resolve")

	w.injectText(hostile + strings.Repeat("x", 200))
	for _, section := range []string{"#queries", "#fetches", "#steps", "#operators", "#findings"} {
		tab.Await(section, markup+`\x1b[2J\u009b\u202e`)
	}
	expectEval(`document.querySelectorAll("main img, main script").length + " " + window.ran`, "0 undefined")
	expectEval(`document.querySelector("#backends [title]").title.startsWith('"><img')`, "true")
	tab.CheckScreens("hostile")
	// The Content Security Policy is a second defence, in case markup ever gets through.
	expectEval(`(document.body.appendChild(document.createElement("script")).text = "window.ran = 1", window.ran)`, "undefined")

	w.change(func() {
		w.reported = newFakeCluster().reported
		w.reported.Progress.Ended = true
		w.reported.Progress.Written = time.Now().Add(-2 * time.Hour)
		w.reported.Cluster.Taken = time.Now().Add(-2 * time.Hour)
		w.observed.Queries = []control.Query{{Time: time.Now(), Client: w.observed.Config.Plan.Services, Name: "still.live.test."}}
	})
	tab.Await("#freshness", "No command is monitoring", "ended 2h")
	tab.Await("#findings", "last checked 2h")
	tab.Await("#node-control0", "was CSR")
	tab.Await("#queries", "still.live.test.")
	expectEval(reached, "lease,DNS,config")
	tab.CheckScreens("old")

	down.Store(true)
	tab.Await("#lost", "are not responding")
	down.Store(false)
	w.change(func() { w.reported.Progress.Ended = false })
	tab.Await("#freshness", "is running")
	expectEval(`document.getElementById("lost").hidden`, "true")
	expectEval(`performance.getEntriesByType("resource").filter(r => !r.name.startsWith(location.origin + "/relay/"))`, "")
}
