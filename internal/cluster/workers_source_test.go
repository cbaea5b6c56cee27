package cluster

import (
	"strings"
	"testing"
)

func TestPlanShowsWhichCommandSetTheWorkerCount(t *testing.T) {
	l := newMemoryLab(t, labWorkers)
	l.must("up")
	for _, c := range []struct{ command, want string }{
		{"node add", "set by upikit node add"},
		{"node remove compute1", "set by upikit node remove"},
	} {
		l.must(c.command)
		preview, err := Plan(t.Context(), l.Options)
		must(t, err)
		if !strings.HasPrefix(preview.WorkersSource, c.want) {
			t.Errorf("after %s the source is %q, want %q", c.command, preview.WorkersSource, c.want)
		}
	}
}
