package kube

import (
	"context"
	"errors"
	"fmt"

	"github.com/upikit/upikit/report"
)

// Progress receives what a wait sees now. It is called only on a change, from the
// goroutine that waits, and may be nil.
type Progress func(note string)

// witness remembers what a wait saw, for its progress and for its time-out.
type witness struct {
	progress Progress
	note     string
	seen     string
	outage   error
}

// see records the cluster's state: a short note, and details that only a time-out shows.
func (w *witness) see(note string, details ...string) {
	w.seen, w.outage = note, nil
	for _, detail := range details {
		w.seen += "; " + detail
	}
	w.say(note)
}

func (w *witness) lose(err error) {
	w.outage = err
	w.say(err.Error())
}

func (w *witness) say(note string) {
	if note != w.note && w.progress != nil {
		w.progress(note)
	}
	w.note = note
}

// giveUp is the error of a wait whose context has ended.
func (w *witness) giveUp(ctx context.Context, kind report.Kind, goal string) *report.Error {
	last := w.seen
	switch {
	case w.outage != nil && w.seen != "":
		last = fmt.Sprintf("%v; before that, %s", w.outage, w.seen)
	case w.outage != nil:
		last = w.outage.Error()
	case w.seen == "":
		last = "the API has not answered"
	}
	verb := "stopped"
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		verb = "timed out"
	}
	return report.Errorf(kind, "%w", explained{fmt.Sprintf("%s waiting for %s: %s", verb, goal, last), ctx.Err()}).
		WithRemedy("The cluster may only be slow. `upikit status` shows each node and operator; run the command again to keep waiting.")
}

// until follows a collection, and is true once done says so. It is false if ctx ends first.
func until[T any, P named[T]](ctx context.Context, c *Client, query Query, w *witness, done func([]T) bool) bool {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	views := Follow[T, P](ctx, c, query)
	for {
		select {
		case <-ctx.Done():
			return false
		case view := <-views:
			if view.Err != nil {
				w.lose(view.Err)
			} else if done(view.Items) {
				return true
			}
		}
	}
}
