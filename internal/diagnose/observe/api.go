package observe

import (
	"context"
	"errors"
	"time"

	"github.com/upikit/upikit/internal/kube"
	"github.com/upikit/upikit/internal/kube/csr"
	"github.com/upikit/upikit/internal/state"
)

// connect creates the API client. It reuses one client, and so one connection, for a whole generation.
func (o *Observer) connect(record state.Record) error {
	if !record.Generation.AnyNodeBooted() {
		return errors.New("no node has booted")
	}
	if o.clientGeneration == record.Generation.Number {
		return nil
	}
	kubeconfig, err := o.State.AdminKubeconfig()
	if err != nil {
		return err
	}
	o.client, err = kube.Connect(kubeconfig, record.Plan.Services)
	if err != nil {
		return err
	}
	o.survey = o.client.NewPoller()
	o.clientGeneration = record.Generation.Number
	return nil
}

func (o *Observer) snapshot(ctx context.Context, record state.Record) (kube.PollResult, error) {
	if err := o.connect(record); err != nil {
		return kube.PollResult{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, apiTimeout)
	defer cancel()
	// Accept any Lease that has not expired. Otherwise, starting one node would make the other nodes look stale.
	snapshot, err := o.client.Snapshot(ctx, time.Time{})
	return kube.PollResult{Nodes: snapshot.Nodes, Operators: snapshot.Operators}, err
}

// observeAPI queries the API. If the API is not responding, it keeps the previous data in seen and sets only the error.
func (o *Observer) observeAPI(ctx context.Context, record state.Record, seen apiObservation) apiObservation {
	seen.apiErr = o.connect(record)
	if seen.apiErr != nil {
		return seen
	}
	ctx, cancel := context.WithTimeout(ctx, apiTimeout)
	defer cancel()
	glance, err := o.survey.Poll(ctx)
	seen.apiErr = err
	if err != nil {
		return seen
	}
	seen.api = glance
	if requests, err := csr.ForPlan(o.client, record.Plan).List(ctx); err == nil {
		seen.requests = requests
	}
	return o.observeUpgrade(ctx, record, seen)
}
