package diagnose

import (
	"slices"

	"github.com/upikit/upikit/report"
)

// PublicStatus takes secrets out of what the cluster and the nodes have said.
func PublicStatus(status report.Status, redact func(string) string) *report.Status {
	status.Operators, status.Unobserved = slices.Clone(status.Operators), slices.Clone(status.Unobserved)
	for i, operator := range status.Operators {
		status.Operators[i].Message = redact(operator.Message)
	}
	for i, reason := range status.Unobserved {
		status.Unobserved[i] = redact(reason)
	}
	return &status
}
