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

// writeInterval is how often the progress is written. The page also uses these writes to tell that the command is still
// running.
const writeInterval = time.Second

// stepRecorder records the steps and their times for the status page.
type stepRecorder struct {
	command string
	cluster *state.Cluster
	install *installconfig.Config
	// redacted maps each detail in the last write to its redacted form. Only write uses it.
	redacted map[string]string

	mu    sync.Mutex
	steps []control.TimedStep
}

// RecordSteps returns a reporter that also sends its events to the status page, until end is called. The caller must
// keep the cluster locked until then. Only the ids and titles of the steps are used. install may be nil.
func RecordSteps(command string, cluster *state.Cluster, install *installconfig.Config, steps []engine.Step, next engine.Reporter) (_ engine.Reporter, end func()) {
	r := &stepRecorder{command: command, cluster: cluster, install: install}
	r.loadSteps(steps)
	reporter := func(event report.Event) {
		event.Time = time.Now().UTC()
		r.handleEvent(event)
		next(event)
	}
	ctx, cancel := context.WithCancel(context.Background())
	var writing sync.WaitGroup
	writing.Go(func() {
		for ctx.Err() == nil {
			select {
			case <-ctx.Done():
			case <-time.After(writeInterval):
				r.write(false)
			}
		}
		r.write(true)
	})
	return reporter, func() {
		cancel()
		writing.Wait()
	}
}

// loadSteps builds the list of steps. It starts from the progress of earlier commands in this installation, so that
// completed steps keep their times.
func (r *stepRecorder) loadSteps(steps []engine.Step) {
	earlier, _ := control.Dir(r.cluster.Serve()).Report() // If the report cannot be read, start with an empty one.
	if earlier.Progress.Generation == r.cluster.Record().Generation.Number {
		r.steps = earlier.Progress.Steps
	}
	for i, s := range r.steps {
		if s.State == report.StepRunning {
			r.steps[i].State = report.StepStopped
			r.steps[i].Seconds = earlier.Progress.Written.Sub(s.Started).Seconds()
		}
	}
	for _, s := range steps {
		if entry := r.entry(string(s.ID)); entry.State != report.StepApplied && entry.State != report.StepDone {
			*entry = control.TimedStep{ID: string(s.ID), Title: s.Title, State: report.StepPending}
		}
	}
}

// entry returns the entry for a step, and adds one if there is none.
func (r *stepRecorder) entry(id string) *control.TimedStep {
	i := slices.IndexFunc(r.steps, func(s control.TimedStep) bool { return s.ID == id })
	if i < 0 {
		i = len(r.steps)
		r.steps = append(r.steps, control.TimedStep{ID: id})
	}
	return &r.steps[i]
}

func (r *stepRecorder) handleEvent(event report.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch event.Type {
	case report.EventStep:
		outcome := event.Step
		entry := r.entry(outcome.ID)
		if outcome.State == report.StepDone && entry.State == report.StepApplied {
			return
		}
		next := control.TimedStep{ID: outcome.ID, Title: outcome.Title, State: outcome.State, Detail: strings.Join(outcome.Reasons, "; ")}
		if outcome.State == report.StepRunning || (outcome.State != report.StepDone && outcome.Seconds > 0) {
			next.Started = event.Time.Add(-time.Duration(outcome.Seconds * float64(time.Second)))
			next.Seconds = outcome.Seconds
		}
		if outcome.State == report.StepFailed && next.Detail == "" {
			next.Detail = entry.Detail
		}
		*entry = next
	case report.EventWaiting:
		for i, s := range r.steps {
			if s.ID == event.StepID && s.State == report.StepRunning {
				r.steps[i].Detail = event.Message
			}
		}
	}
}

// write saves the progress for the status page. It ignores errors, which are normal until the services exist and must
// not fail the command. The page shows the age of the report.
func (r *stepRecorder) write(ended bool) {
	r.mu.Lock()
	steps := slices.Clone(r.steps)
	r.mu.Unlock()
	// New text needs a new redactor, because the password is generated, and may be regenerated, while the steps run.
	redactor := sync.OnceValue(func() *secrets.Redactor { return config.Redactor(r.cluster, r.install) })
	redacted := map[string]string{"": ""}
	for i, s := range steps {
		clean, known := r.redacted[s.Detail]
		if !known {
			clean = redactor().String(s.Detail)
		}
		redacted[s.Detail] = clean
		steps[i].Detail = clean
	}
	r.redacted = redacted
	_ = control.Dir(r.cluster.Serve()).WriteProgress(control.Progress{
		Written: time.Now().UTC(), Command: r.command, Ended: ended, Generation: r.cluster.Record().Generation.Number, Steps: steps,
	})
}
