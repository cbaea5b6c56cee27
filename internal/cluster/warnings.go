package cluster

import (
	"context"
	"time"

	"github.com/upikit/upikit/internal/config"
	"github.com/upikit/upikit/internal/kube"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/warning"
	"github.com/upikit/upikit/report"
)

// warningsLimit allows for an API server that restarts just after the waits have ended.
const warningsLimit = 30 * time.Second

// operatorWarnings returns the operator problems that remain after the waits have ended. Secrets are redacted.
func (c *command) operatorWarnings(ctx context.Context, cluster *state.Cluster) []report.Finding {
	var warnings []report.Finding
	client, err := c.platform.API(cluster)
	if err == nil {
		err = kube.Retry(ctx, warningsLimit, nil, func() (err error) {
			warnings, err = client.Warnings(ctx)
			return err
		})
	}
	if err != nil {
		warnings = []report.Finding{{
			Severity: report.SeverityWarning, ID: string(warning.APIDown),
			Message: "could not check the operators: " + err.Error(),
			Remedy:  "Run `upikit status` to check them.",
		}}
	}
	if len(warnings) == 0 {
		return nil
	}
	redactor := config.RecordedRedactor(cluster)
	for i := range warnings {
		warnings[i].Message = redactor.String(warnings[i].Message)
	}
	return warnings
}
