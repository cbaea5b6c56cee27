package progress

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/internal/steps/stepid"
	"github.com/upikit/upikit/report"
)

// The commands that continue an install. Only they run every step, including the hooks and the add-ons.
const (
	ResumeUp    = "up"
	ResumeLearn = "learn"
)

// CommandRecorder records the outcome of one command, so that `status` and `why` can report it later.
//
// A command is recorded from its first change to the cluster, so one that was refused leaves no trace. It stays recorded
// until it succeeds or a later command has done its work. Errors in writing are ignored, because a full disk must not
// block `stop` or `destroy`.
type CommandRecorder struct {
	cluster *state.Cluster
	redact  func(string) string

	mu      sync.Mutex
	command report.Command
	// saved is the command as it was last recorded while running.
	saved report.Command
	// earlier lists the unfinished commands that ran before this one.
	earlier []report.Command
	// unmark is nil until this command has been recorded as running.
	unmark func()
	// fixedResume is true after AlwaysResumeWith.
	fixedResume bool
	// changed is true after the command has begun to change the cluster.
	changed bool
	// succeeded is true if the last call of SetResult had no error.
	succeeded bool
	// runningSteps lists the steps in progress, the newest last.
	runningSteps   []string
	succeededSteps map[engine.ID]bool
	failedStep     string
	stoppedStep    string
	// restoredTo is the time of the snapshot that this command restores, if any.
	restoredTo time.Time
}

// RecordCommand returns the recorder for a command that has the cluster's lock. Call Close before the lock is released.
func RecordCommand(cluster *state.Cluster, name string, redact func(string) string) *CommandRecorder {
	earlier, _ := cluster.UnfinishedCommands() // Ignore the error: a damaged list is replaced.
	for i, command := range earlier {
		// No other command can be running, because this one has the lock.
		if command.State == report.CommandRunning {
			earlier[i].State = report.CommandKilled
		}
	}
	return &CommandRecorder{
		cluster:        cluster,
		redact:         redact,
		command:        report.Command{Name: name, State: report.CommandRunning, Started: time.Now().UTC(), Resume: name},
		earlier:        earlier,
		succeededSteps: map[engine.ID]bool{},
	}
}

// ResumeWith sets the command that finishes the work if this one ends now. The default is this command's own name.
// An empty line means that nothing must be repeated.
func (r *CommandRecorder) ResumeWith(line string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.fixedResume {
		r.command.Resume = line
	}
}

// AlwaysResumeWith is like ResumeWith, and makes later calls of ResumeWith do nothing. It is for a command that includes
// the work of other commands.
func (r *CommandRecorder) AlwaysResumeWith(line string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.command.Resume = line
	r.fixedResume = true
}

// Restores says that the command's restore step returns the cluster to its state at that time.
func (r *CommandRecorder) Restores(created time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.restoredTo = created
}

// ObserveStep records a change in a step's state.
func (r *CommandRecorder) ObserveStep(outcome report.Step) {
	r.mu.Lock()
	defer r.mu.Unlock()
	id := engine.ID(outcome.ID)
	r.runningSteps = slices.DeleteFunc(r.runningSteps, func(running string) bool { return running == outcome.ID })
	switch outcome.State {
	case report.StepRunning:
		r.runningSteps = append(r.runningSteps, outcome.ID)
		// The doctor step only checks the host.
		r.changed = r.changed || id != stepid.Doctor
	case report.StepFailed:
		r.failedStep = cmp.Or(r.failedStep, outcome.ID)
	case report.StepStopped:
		r.stoppedStep = cmp.Or(r.stoppedStep, outcome.ID)
	case report.StepDone, report.StepApplied:
		r.succeededSteps[id] = true
	}
	r.saveRunning()
}

// Begin records the command as running if it has already changed the cluster's record, or is deleting the cluster.
func (r *CommandRecorder) Begin() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.changed = r.changed || r.cluster.Record().Destroying
	r.saveRunning()
}

func (r *CommandRecorder) saveRunning() {
	r.changed = r.changed || r.cluster.Changed()
	current := r.command
	if len(r.runningSteps) > 0 {
		current.Step = r.runningSteps[len(r.runningSteps)-1]
	}
	if !r.changed || current == r.saved {
		return
	}
	if r.unmark == nil {
		unmark, err := r.cluster.MarkCommandAlive()
		if err != nil {
			// Without the mark, other processes would report this command as killed.
			return
		}
		r.unmark = unmark
	}
	r.saved = current
	r.save(append(slices.Clone(r.earlier), current))
}

// SetResult notes how a part of the command ended, and returns err. ctx is the command's own context.
func (r *CommandRecorder) SetResult(ctx context.Context, err error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.succeeded = err == nil
	if err == nil {
		return nil
	}
	r.command.Step = cmp.Or(r.failedStep, r.stoppedStep)
	r.command.Ended = time.Now().UTC()
	switch {
	case errors.Is(ctx.Err(), context.Canceled):
		r.command.State = report.CommandInterrupted
		// The error only repeats that the command was interrupted.
		return err
	case ctx.Err() != nil:
		r.command.State = report.CommandTimedOut
	default:
		r.command.State = report.CommandFailed
	}
	failure := report.Classify(err, report.KindOther)
	lines := []string{failure.Message}
	for _, finding := range failure.Findings {
		lines = append(lines, finding.String())
	}
	// Redact first, because shortening could leave a part of a secret that the redactor no longer recognizes.
	r.command.Error = fmt.Sprintf("%.4000s", r.redact(strings.Join(lines, "\n")))
	r.command.Remedy = r.redact(failure.Remedy)
	return err
}

// Close saves the command's outcome, and forgets the earlier commands whose work it has done.
func (r *CommandRecorder) Close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.unmark != nil {
		defer r.unmark()
	}
	remaining := slices.DeleteFunc(slices.Clone(r.earlier), r.finishedWorkOf)
	changed := r.changed || r.cluster.Changed()
	if changed && !r.command.Ended.IsZero() {
		remaining = append(remaining, r.command)
	}
	if changed || len(remaining) != len(r.earlier) {
		r.save(remaining)
	}
}

// finishedWorkOf reports whether this command has made an earlier failure irrelevant.
func (r *CommandRecorder) finishedWorkOf(earlier report.Command) bool {
	complete := r.succeeded && r.succeededSteps[stepid.Addons]
	discarded := r.succeededSteps[stepid.Replace] || (r.succeededSteps[stepid.Restore] && earlier.Started.After(r.restoredTo))
	passedSameStep := r.succeededSteps[engine.ID(earlier.Step)]
	switch {
	case complete || discarded:
		return true
	case continuesInstall(earlier):
		// `start` has some of the same steps, but it runs neither their hooks nor the add-ons.
		return continuesInstall(r.command) && r.succeeded && passedSameStep
	}
	started := r.succeededSteps[stepid.WaitInstall] && r.succeededSteps[stepid.WaitNodes]
	repeated := earlier.Name == r.command.Name || earlier.Resume == ""
	return started || (r.succeeded && repeated)
}

func continuesInstall(command report.Command) bool {
	return command.Resume == ResumeUp || command.Resume == ResumeLearn
}

// save writes the list, unless the cluster has not been created yet or has been destroyed.
func (r *CommandRecorder) save(commands []report.Command) {
	if r.cluster.BackupID() != "" {
		_ = r.cluster.SaveUnfinishedCommands(commands)
	}
}
