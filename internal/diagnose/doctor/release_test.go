package doctor

import (
	"testing"
	"time"

	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/report"
)

func TestBadRelease(t *testing.T) {
	s := subject(t, "")
	check := func() verdict { return gatherAndJudge(gatherReleaseName, judgeRelease)(t.Context(), s) }
	want(t, "a channel", check(), report.CheckSkipped, "not known yet")
	s.Record.Release.Name = "5.0.0-okd-scos.1"
	want(t, "bad only for an upgrade", check(), report.CheckOK, "")
	s.Record.Release.Name = "4.22.0-okd-scos.6"
	want(t, "before the install", check(), report.CheckWarning, "`upikit up --release 4.22.0-okd-scos.3`")
	s.Record.Generation.Boots = map[string]state.Boot{"control0": {Confirmed: true}}
	want(t, "installed", check(), report.CheckWarning, "`upikit rebuild --release 4.22.0-okd-scos.3` does that, but it deletes the cluster")
	s.Record.Generation.NodesComplete = time.Now()
	want(t, "finished", check(), report.CheckWarning, "`upikit upgrade --to 4.22.0-okd-scos.7`")
	s.Record.Generation.NodesComplete = time.Time{}
	s.Record.Generation.Version = "4.22.0-okd-scos.7"
	want(t, "upgraded", check(), report.CheckOK, "4.22.0-okd-scos.7")
}
