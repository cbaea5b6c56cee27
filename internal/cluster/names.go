package cluster

import "github.com/upikit/upikit/report"

// Names lists the host's clusters without opening any.
func Names(o Options) ([]string, error) { return o.store().Names() }

// RecordedPlan is the chosen cluster's plan by its record alone, with the workers that are being removed.
func RecordedPlan(o Options) (report.Plan, error) {
	cluster, err := o.existing()
	if err != nil {
		return report.Plan{}, err
	}
	return cluster.Record().Present(), nil
}
