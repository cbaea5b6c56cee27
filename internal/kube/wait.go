package kube

import (
	"context"
	"errors"
	"fmt"

	"github.com/upikit/upikit/report"
)

// Progress receives the current status of a wait. It is called only when the status changes, from the goroutine
// that waits. It may be nil.
type Progress func(note string)

// waitTracker remembers what a wait last observed, for progress messages and for the timeout error.
type waitTracker struct {
	progress  Progress
	lastNote  string
	lastState string
	lastErr   error
}

// observe records the cluster's state and reports the note as progress.
func (w *waitTracker) observe(note string, details ...string) {
	w.record(note, details...)
	w.notify(note)
}

// record saves the cluster's state for the timeout error: a short note, and any details.
func (w *waitTracker) record(note string, details ...string) {
	w.lastState = note
	w.lastErr = nil
	for _, detail := range details {
		w.lastState += "; " + detail
	}
}

// observeError records that the cluster's state could not be read.
func (w *waitTracker) observeError(err error) {
	w.lastErr = err
	w.notify(WaitingNote(err))
}

// notify passes a note to the progress callback, unless it is the same as the previous note.
func (w *waitTracker) notify(note string) {
	if note != w.lastNote && w.progress != nil {
		w.progress(note)
	}
	w.lastNote = note
}

// abortError returns the error for a wait that timed out or was cancelled.
func (w *waitTracker) abortError(ctx context.Context, kind report.Kind, goal string) *report.Error {
	last := w.lastState
	switch {
	case w.lastErr != nil && w.lastState != "":
		last = fmt.Sprintf("%v; last known state: %s", w.lastErr, w.lastState)
	case w.lastErr != nil:
		last = w.lastErr.Error()
	case w.lastState == "":
		last = "the API has not responded"
	}
	verb := "stopped"
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		verb = "timed out"
	}
	return report.Errorf(kind, "%w", plainError{text: fmt.Sprintf("%s waiting for %s: %s", verb, goal, last), cause: ctx.Err()}).
		WithRemedy("The cluster may just be slow. Run `upikit status` to check the nodes and operators, or run the command again to keep waiting.")
}

// waitUntil watches a collection until done returns true. It returns false if ctx ends first.
func waitUntil[T any, P named[T]](ctx context.Context, c *Client, query Query, w *waitTracker, done func([]T) bool) bool {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	views := Follow[T, P](ctx, c, query)
	for {
		select {
		case <-ctx.Done():
			return false
		case view := <-views:
			if view.Err != nil {
				w.observeError(view.Err)
			} else if done(view.Items) {
				return true
			}
		}
	}
}
