package progress

import (
	"testing"

	"github.com/upikit/upikit/report"
)

func TestAClearedFindingIsReportedAsResolved(t *testing.T) {
	for want, finding := range map[string]report.Finding{
		"resolved [api-down]: the API is responding again":     {ID: "api-down", Message: "the API is responding again"},
		"resolved [vm-off]: control0: the VM is running again": {ID: "vm-off", Node: "control0", Message: "the VM is running again"},
	} {
		event := clearedEvent(finding)
		if event.Message != want || event.Type != report.EventCleared || event.Finding.ID != finding.ID {
			t.Errorf("got %+v, want the message %q", event, want)
		}
	}
}
