package kube

import (
	"context"
	"fmt"
	"time"

	configv1 "github.com/openshift/api/config/v1"

	"github.com/upikit/upikit/internal/text/shell"
	"github.com/upikit/upikit/internal/warning"
	"github.com/upikit/upikit/report"
)

// Warnings returns the problems of a running cluster that do not make a wait fail: operators that are degraded,
// unavailable or stuck, and an upgrade that has not finished.
func (c *Client) Warnings(ctx context.Context) ([]report.Finding, error) {
	operators, err := c.Operators(ctx)
	if err != nil {
		return nil, err
	}
	versions, err := List[configv1.ClusterVersion](ctx, c, versionQuery)
	if err != nil {
		return nil, err
	}
	var warnings []report.Finding
	for _, operator := range operators {
		details := shell.Sprintf("Run `upikit oc -- describe clusteroperator %s` for details.", operator.Name)
		switch {
		case operator.Degraded:
			warnings = append(warnings, clusterWarning(warning.OperatorDegraded, "the operator "+operator.Name+" is degraded", operator.Message, details))
		case !operator.Available:
			warnings = append(warnings, clusterWarning(warning.OperatorStuck, "the operator "+operator.Name+" is not available", operator.Message, details))
		case operator.Progressing && c.clock.at(time.Now()).Sub(operator.Since) > operatorGrace:
			warnings = append(warnings, clusterWarning(warning.OperatorStuck, "the operator "+operator.Name+" has been progressing for a long time", operator.Message, details))
		}
	}
	for _, version := range versions {
		const details = "Run `upikit oc -- adm upgrade` for details."
		all := conditions(version.Status.Conditions)
		switch {
		case upgrading(version):
			warnings = append(warnings, clusterWarning(warning.ClusterVersion, "an upgrade has not finished", summarizeVersion(version), "Run `upikit upgrade` to follow it, or `upikit why` to check it."))
		case all.isTrue(versionFailing) && len(warnings) == 0:
			// If an operator has a problem, this condition only repeats it.
			warnings = append(warnings, clusterWarning(warning.ClusterVersion, "the cluster version operator is failing", OneLine(all.get(versionFailing).Message), details))
		}
	}
	return warnings, nil
}

// clusterWarning returns a warning that quotes the cluster's own explanation, if it gives one.
func clusterWarning(id warning.ID, problem, explanation, remedy string) report.Finding {
	if explanation != "" {
		problem = fmt.Sprintf("%s: %s", problem, explanation)
	}
	return warning.New(id, problem, remedy)
}
