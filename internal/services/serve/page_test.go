package serve

import (
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/upikit/upikit/internal/services/control"
	"github.com/upikit/upikit/internal/testenv"
)

func TestStatusPage(t *testing.T) {
	if !testenv.InNamespace(t) {
		return
	}
	testenv.Program(t, "curl")
	testenv.Program(t, "dig")
	const page = "127.0.0.99:8080/"
	dir := control.Dir(t.TempDir())
	must(t, dir.WriteConfig(control.Config{Plan: testPlan("127.0.0.")}))

	checkUnprivileged(t, start(t, dir))
	must(t, dir.WriteProgress(control.Progress{Written: time.Now().Add(-time.Hour), Ended: true, Command: "up"}))
	shell(t, `dig -r -b 127.0.0.100 @127.0.0.99 '<b>\027[2J.okd.test'`)
	check(t,
		rule{"host", curl + page, "ended 1h"},
		rule{"host", curl + page, `&lt;b&gt;\027[2J.okd.test`},
		rule{"host", curl + page, `id="node-control0" data-stage="dns"`},
		rule{"host", curl + page + "metrics", `upikit_dns_queries_total{forwarded="false",result="NXDOMAIN"} 1`},
		rule{"host", curl + page + "metrics", `upikit_node_stage{node="control0",role="master",stage="dns"} 1`},
		rule{"host", curl + "-L " + page + "stats", "Backends"},
		rule{"host", curl + "-H 'Host: elsewhere.test' " + page, "=403"},
	)
	must(t, dir.Stop(t.Context()))

	other, err := net.Listen("tcp", "127.0.0.99:8080")
	must(t, err)
	start(t, dir)
	check(t, rule{"host", curl + "127.0.0.99:81/master.ign", "=503"})
	eventually(t, "a warning about the port that is in use", func() bool {
		log, _ := os.ReadFile(dir.LogPath())
		return strings.Contains(string(log), "WARN cannot start the status page")
	})
	must(t, dir.Stop(t.Context()))
	other.Close()

	standalone := exec.CommandContext(t.Context(), os.Args[0], "serve-standalone", "")
	must(t, standalone.Start())
	t.Cleanup(func() { _ = standalone.Wait() })
	eventually(t, "the page of standalone services", func() bool { return strings.Contains(shell(t, curl+page+" || true"), "running standalone") })
}
