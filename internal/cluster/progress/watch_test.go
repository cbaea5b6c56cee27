package progress

import (
	"testing"

	"github.com/upikit/upikit/report"
)

func TestAClearedFindingIsReportedAsResolved(t *testing.T) {
	finding := report.Finding{ID: "api-down", Message: "the API is not responding"}
	event := clearedEvent(finding, "the API is responding again")
	const want = "resolved [api-down]: the API is responding again"
	if event.Message != want || event.Type != report.EventCleared || event.Finding.ID != finding.ID {
		t.Errorf("got %+v, want the message %q", event, want)
	}
}
