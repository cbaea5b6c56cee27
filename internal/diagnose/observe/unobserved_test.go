package observe

import (
	"io"
	"testing"
	"time"

	"github.com/upikit/upikit/internal/state"
)

func TestASilentAPIIsExpectedOnlyWhileTheClusterIsStopped(t *testing.T) {
	silent := apiObservation{apiErr: io.EOF}
	var record state.Record
	record.Generation.NodesComplete = time.Now()
	if got := (observation{record: record, apiObservation: silent}).status().Unobserved; len(got) != 1 {
		t.Errorf("for a running cluster, got %q, want one entry", got)
	}
	record.Stopped = time.Now()
	if got := (observation{record: record, apiObservation: silent}).status().Unobserved; len(got) != 0 {
		t.Errorf("for a stopped cluster, got %q, want nothing", got)
	}
}
