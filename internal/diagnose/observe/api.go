package observe

import (
	"context"
	"errors"
	"time"

	"github.com/upikit/upikit/internal/kube"
	"github.com/upikit/upikit/internal/kube/csr"
	"github.com/upikit/upikit/internal/state"
)

// connect keeps one client for a generation, and so one connection.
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
	if o.client, err = kube.Connect(kubeconfig, record.Plan.Services); err != nil {
		return err
	}
	o.survey, o.clientGeneration = o.client.Survey(), record.Generation.Number
	return nil
}

func (o *Observer) snapshot(ctx context.Context, record state.Record) (kube.Glance, error) {
	if err := o.connect(record); err != nil {
		return kube.Glance{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, apiTimeout)
	defer cancel()
	// A Lease that has not run out is evidence enough here, and one node's start must not discredit the others.
	snapshot, err := o.client.Snapshot(ctx, time.Time{})
	return kube.Glance{Nodes: snapshot.Nodes, Operators: snapshot.Operators}, err
}

// observeAPI keeps what the API last said for as long as it does not answer.
func (o *Observer) observeAPI(ctx context.Context, record state.Record, seen apiObservation) apiObservation {
	if seen.apiErr = o.connect(record); seen.apiErr != nil {
		return seen
	}
	ctx, cancel := context.WithTimeout(ctx, apiTimeout)
	defer cancel()
	glance, err := o.survey.Look(ctx)
	if seen.apiErr = err; err != nil {
		return seen
	}
	seen.api = glance
	if requests, err := csr.ForPlan(o.client, record.Plan).List(ctx); err == nil {
		seen.requests = requests
	}
	return seen
}
