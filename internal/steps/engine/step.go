// Package engine runs steps in the order of their needs, overlapping those that are
// independent. It knows no step.
package engine

import (
	"context"
	"fmt"

	"github.com/upikit/upikit/report"
)

// ID names a step.
type ID string

// Task is the work of a step. The fields of [Step] say what each method must do.
type Task interface {
	Check(context.Context) Result
	Apply(context.Context) error
}

// UndoableTask is a task that leaves something behind.
type UndoableTask interface {
	Task
	Undo(context.Context) error
}

// Step is one part of an operation.
type Step struct {
	ID    ID
	Title string
	// Needs lists the steps that must be done first. Those absent from a run are ignored.
	Needs []ID
	// Kind classes those of the step's errors that have no kind of their own.
	Kind report.Kind
	// Check looks at the real world and changes nothing.
	Check func(context.Context) Result
	// Before, if set, is called ahead of Apply. The time that it takes is not the step's.
	Before func(context.Context) error
	// Apply may have been cut short at any point before, so it must be safe to repeat.
	Apply func(context.Context) error
	// Undo removes whatever Apply may have made. It is nil for a step that leaves nothing.
	Undo func(context.Context) error
}

// Result is what a check found.
type Result struct {
	State   report.StepState
	Reasons []string
	// Err is why a step that is in conflict or unknown cannot be applied.
	Err error
}

// Done is the result of a step with nothing to do.
func Done() Result { return Result{State: report.StepDone} }

// Pending is the result of a step that has yet to be applied.
func Pending(format string, args ...any) Result {
	return Result{State: report.StepPending, Reasons: []string{fmt.Sprintf(format, args...)}}
}

// Drifted is the result of a step whose work has changed and can be applied again.
func Drifted(format string, args ...any) Result {
	return Result{State: report.StepDrifted, Reasons: []string{fmt.Sprintf(format, args...)}}
}

// Conflict is the result of a step that a person must unblock.
func Conflict(err error) Result {
	return Result{State: report.StepConflict, Reasons: []string{err.Error()}, Err: err}
}

// Unknown is the result of a check that could not look.
func Unknown(err error) Result {
	return Result{State: report.StepUnknown, Reasons: []string{err.Error()}, Err: err}
}

// Note is the result of a step with nothing to do, but with something to say.
func Note(format string, args ...any) Result {
	return Result{State: report.StepDone, Reasons: []string{fmt.Sprintf(format, args...)}}
}

// Merge gives the gravest state among the results, with all their reasons.
func Merge(results ...Result) Result {
	gravity := map[report.StepState]int{report.StepPending: 1, report.StepDrifted: 2, report.StepUnknown: 3, report.StepConflict: 4}
	merged := Done()
	for _, result := range results {
		if gravity[result.State] > gravity[merged.State] {
			merged.State, merged.Err = result.State, result.Err
		}
		merged.Reasons = append(merged.Reasons, result.Reasons...)
	}
	return merged
}

func (s Step) outcome(state report.StepState, reasons ...string) report.Step {
	return report.Step{ID: string(s.ID), Title: s.Title, State: state, Reasons: reasons}
}
