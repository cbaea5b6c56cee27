package diagnose

import (
	"slices"

	"github.com/upikit/upikit/report"
)

// PublicStatus returns a copy of the status with secrets redacted from the messages of the cluster and the nodes.
func PublicStatus(status report.Status, redact func(string) string) *report.Status {
	status.Operators = slices.Clone(status.Operators)
	status.Unobserved = slices.Clone(status.Unobserved)
	for i, operator := range status.Operators {
		status.Operators[i].Message = redact(operator.Message)
	}
	for i, reason := range status.Unobserved {
		status.Unobserved[i] = redact(reason)
	}
	status.ServiceProblems = slices.Clone(status.ServiceProblems)
	for i, problem := range status.ServiceProblems {
		status.ServiceProblems[i].Message = redact(problem.Message)
	}
	if status.Upgrade != nil {
		status.Upgrade = publicUpgrade(*status.Upgrade, redact)
	}
	return &status
}

func publicUpgrade(upgrade report.UpgradeStatus, redact func(string) string) *report.UpgradeStatus {
	upgrade.To = redact(upgrade.To)
	upgrade.Progress = redact(upgrade.Progress)
	upgrade.Stalls = slices.Clone(upgrade.Stalls)
	for i, stall := range upgrade.Stalls {
		upgrade.Stalls[i] = redact(stall)
	}
	return &upgrade
}
