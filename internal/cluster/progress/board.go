// Package progress watches the nodes while a command runs, and keeps the status page up to date.
package progress

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/upikit/upikit/installconfig"
	"github.com/upikit/upikit/internal/config"
	"github.com/upikit/upikit/internal/secrets"
	"github.com/upikit/upikit/internal/services/control"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/report"
)

// boardEvery is also how the page knows that the command is alive.
const boardEvery = time.Second

// board keeps the steps and their times for the status page.
type board struct {
	command string
	cluster *state.Cluster
	install *installconfig.Config
	// redacted has the steps' details as they were last written. Only write uses it.
	redacted map[string]string

	mu    sync.Mutex
	steps []control.TimedStep
}

// StartBoard returns a reporter whose events also reach the status page, until end is called. The caller
// holds the cluster's lock till then. Only the steps' ids and titles are used, and install may be nil.
func StartBoard(command string, cluster *state.Cluster, install *installconfig.Config, steps []engine.Step, next engine.Reporter) (_ engine.Reporter, end func()) {
	b := &board{command: command, cluster: cluster, install: install}
	b.begin(steps)
	reporter := func(event report.Event) {
		event.Time = time.Now().UTC()
		b.take(event)
		next(event)
	}
	ctx, cancel := context.WithCancel(context.Background())
	var writing sync.WaitGroup
	writing.Go(func() {
		for ctx.Err() == nil {
			select {
			case <-ctx.Done():
			case <-time.After(boardEvery):
				b.write(false)
			}
		}
		b.write(true)
	})
	return reporter, func() {
		cancel()
		writing.Wait()
	}
}

// begin goes on from the earlier commands of this install, so that what they did keeps its times.
func (b *board) begin(steps []engine.Step) {
	earlier, _ := control.Dir(b.cluster.Serve()).Report() // what cannot be read is zero
	if earlier.Progress.Generation == b.cluster.Record().Generation.Number {
		b.steps = earlier.Progress.Steps
	}
	for i, s := range b.steps {
		if s.State == report.StepRunning {
			b.steps[i].State, b.steps[i].Seconds = report.StepStopped, earlier.Progress.Written.Sub(s.Started).Seconds()
		}
	}
	for _, s := range steps {
		if entry := b.entry(string(s.ID)); entry.State != report.StepApplied && entry.State != report.StepDone {
			*entry = control.TimedStep{ID: string(s.ID), Title: s.Title, State: report.StepPending}
		}
	}
}

// entry finds a step, or adds it.
func (b *board) entry(id string) *control.TimedStep {
	i := slices.IndexFunc(b.steps, func(s control.TimedStep) bool { return s.ID == id })
	if i < 0 {
		i, b.steps = len(b.steps), append(b.steps, control.TimedStep{ID: id})
	}
	return &b.steps[i]
}

func (b *board) take(event report.Event) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch event.Type {
	case report.EventStep:
		outcome, entry := event.Step, b.entry(event.Step.ID)
		if outcome.State == report.StepDone && entry.State == report.StepApplied {
			return
		}
		next := control.TimedStep{ID: outcome.ID, Title: outcome.Title, State: outcome.State, Detail: strings.Join(outcome.Reasons, "; ")}
		if outcome.State == report.StepRunning || outcome.State != report.StepDone && outcome.Seconds > 0 {
			next.Started, next.Seconds = event.Time.Add(-time.Duration(outcome.Seconds*float64(time.Second))), outcome.Seconds
		}
		if outcome.State == report.StepFailed && next.Detail == "" {
			next.Detail = entry.Detail
		}
		*entry = next
	case report.EventWaiting:
		for i, s := range b.steps {
			if s.ID == event.StepID && s.State == report.StepRunning {
				b.steps[i].Detail = event.Message
			}
		}
	}
}

// write fails until there are services. That, like any failure here, is not the command's: the page shows the report's age.
func (b *board) write(ended bool) {
	b.mu.Lock()
	steps := slices.Clone(b.steps)
	b.mu.Unlock()
	// The password is made, and may be made again, while the steps run. So new text needs a new redactor.
	redactor := sync.OnceValue(func() *secrets.Redactor { return config.Redactor(b.cluster, b.install) })
	redacted := map[string]string{"": ""}
	for i, s := range steps {
		clean, known := b.redacted[s.Detail]
		if !known {
			clean = redactor().String(s.Detail)
		}
		redacted[s.Detail] = clean
		steps[i].Detail = clean
	}
	b.redacted = redacted
	_ = control.Dir(b.cluster.Serve()).WriteProgress(control.Progress{
		Written: time.Now().UTC(), Command: b.command, Ended: ended, Generation: b.cluster.Record().Generation.Number, Steps: steps,
	})
}
