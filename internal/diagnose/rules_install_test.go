package diagnose

import (
	"strings"
	"testing"
	"time"

	"github.com/upikit/upikit/report"
)

func TestInstallingNodes(t *testing.T) {
	const refused = `Error: writing Ignition configuration
Caused by:
    0: failed to validate Ignition configuration digest
    1: hash mismatch, computed 'aa' but expected 'bb'
Resetting partition table
Error: install failed
`
	for name, c := range map[string]struct {
		manual        bool
		console, want string
	}{
		"silent":                     {false, "", ""},
		"waits for a manual install": {true, "localhost login: core (automatic login)\n", ""},
		"refused":                    {false, refused + "You are in emergency mode.\n", "error install-refused control0"},
		"a mistyped hash":            {true, refused, "warning install-refused control0"},
		"typed again":                {true, refused + "Install complete.\n", ""},
		"started again":              {false, refused + "[    0.000000] Linux version 6.12\n", ""},
		"the disk is full":           {false, "Error: install failed\n", "error install-failed control0"},
	} {
		s := newScenario()
		s.master.Stage = report.StageInstalling
		s.master.Started = time.Time{}
		s.master.Manual = c.manual
		s.setConsole(s.master, c.console)
		if got := names(Cluster(s.Evidence)); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
		if news := s.watch(&Tracker{}, 60); len(news.Fatal) > 0 {
			t.Errorf("%s: the tracker would stop an `up` that is about to retry the node's install", name)
		}
		if d := Explain(s.Evidence, strings.Clone); !d.Known && !strings.HasPrefix(d.Next[0], "control0 ") {
			t.Errorf("%s: next is %q", name, d.Next)
		}
	}
}
