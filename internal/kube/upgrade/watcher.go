package upgrade

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/upikit/upikit/internal/kube"
	"github.com/upikit/upikit/internal/warning"
	"github.com/upikit/upikit/report"
)

// pollInterval is the pause between two reads of the cluster.
const pollInterval = 2 * time.Second

var (
	// ErrRefused means that the cluster will not accept the request. Nothing has been upgraded.
	ErrRefused = errors.New("the cluster refused the request")
	// ErrReplaced means that somebody withdrew the request, or asked for another release.
	ErrReplaced = errors.New("the request was withdrawn or replaced")
)

// Limit returns the time limit of an upgrade. It is three times the documented estimate, which is an hour for the
// operators and five minutes for each node, because a lab has slow disks and shares one download link.
func Limit(nodes int) time.Duration {
	return 3 * (time.Hour + time.Duration(nodes)*5*time.Minute)
}

// Watcher follows the upgrade to one release. It keeps no state in the cluster, so it can begin at any point. Each
// callback may be nil.
type Watcher struct {
	Client *kube.Client
	Target Release
	// Started is when a node was last started. The time before it does not count towards a stall.
	Started time.Time
	// Waiting receives the totals, or the reason why the cluster cannot be read.
	Waiting kube.Progress
	// Note receives a line for each change of an operator, a pool or a node.
	Note func(line string)
}

// Wait waits until the upgrade is done. It ends early only with ErrRefused or ErrReplaced. It waits through stalls and
// through outages of the API, because the cluster may still finish.
func (w Watcher) Wait(ctx context.Context) (Progress, error) {
	f := newFollower(w)
	for {
		c, err := Read(ctx, w.Client)
		if ctx.Err() != nil {
			return f.progress, f.abortError(ctx.Err())
		}
		f.readErr = err
		if err != nil {
			f.show(kube.WaitingNote(err))
		} else {
			err = f.observe(c)
			if err != nil || f.progress.Done {
				return f.progress, err
			}
		}
		select {
		case <-ctx.Done():
		case <-time.After(pollInterval):
		}
	}
}

// follower remembers what a wait has seen.
type follower struct {
	Watcher
	progress Progress
	stalls   []Problem
	readErr  error
	shown    string
	// phases has the last phase of each part, by a name such as "node control0".
	phases map[string]Phase
	// refusedAt is when this host first saw the current refusal. The condition's own time cannot be used, because the
	// condition is unknown during each new attempt, and may be older than the request.
	refusedAt time.Time
	// refusedWith is the message of that refusal.
	refusedWith string
}

func newFollower(w Watcher) *follower {
	if w.Waiting == nil {
		w.Waiting = func(string) {}
	}
	if w.Note == nil {
		w.Note = func(string) {}
	}
	return &follower{Watcher: w, phases: map[string]Phase{}}
}

func (f *follower) show(note string) {
	if note != f.shown {
		f.Waiting(note)
	}
	f.shown = note
}

// observe reports what has changed. It returns an error if the upgrade will not take place.
func (f *follower) observe(c Cluster) error {
	if len(c.Version.Status.History) == 0 {
		f.show("waiting for the ClusterVersion")
		return nil
	}
	f.progress = c.Progress(f.Target)
	if !f.progress.Accepted {
		if err := f.checkRequest(c); err != nil {
			return err
		}
	} else {
		f.noteChanges("operator", f.progress.Operators)
		f.noteChanges("pool", f.progress.Pools)
		f.noteChanges("node", f.progress.Nodes)
	}
	f.show(f.progress.Summary())
	f.stalls = c.Stalls(f.Started)
	return nil
}

// checkRequest returns an error if the request is gone, or has been refused for good.
func (f *follower) checkRequest(c Cluster) error {
	if !c.requested().is(f.Target) {
		current, upgrading := c.Target()
		if upgrading {
			return report.Errorf(report.KindUnsettled, "%w: the cluster is upgrading to %s, not to %s", ErrReplaced, current, f.Target)
		}
		return report.Errorf(report.KindUnsettled, "%w: the cluster runs %s, and is not upgrading to %s", ErrReplaced, c.accepted(), f.Target)
	}
	refused, found := c.refusal()
	if !found {
		return nil
	}
	now := c.onHost(c.Now)
	if refused.Message != f.refusedWith {
		f.refusedAt = now
		f.refusedWith = refused.Message
	}
	if refused.Kind != warning.UpgradeRefused || now.Sub(f.refusedAt) < refused.patience {
		return nil
	}
	return report.Errorf(report.KindUnsettled, "%w", refusedError(refused.Message)).
		WithRemedy("%s", refused.Remedy).
		WithFindings(report.Finding{Severity: report.SeverityError, ID: string(refused.Kind), Message: "the cluster gives this reason", Evidence: refused.Evidence})
}

// refusedError is ErrRefused with a message that names the cause.
type refusedError string

func (e refusedError) Error() string { return string(e) }
func (e refusedError) Unwrap() error { return ErrRefused }

// noteChanges reports each part whose phase has changed. A part that is pending, or that was done when the wait began,
// appears only in the totals.
func (f *follower) noteChanges(kind string, parts []Part) {
	for _, part := range parts {
		name := kind + " " + part.Name
		last, known := f.phases[name]
		if part.Phase == Pending && known {
			// An operator also progresses and stops again while it waits for its turn. That is reported only once.
			continue
		}
		f.phases[name] = part.Phase
		switch {
		case part.Phase == last, part.Phase == Pending, part.Phase == Done && !known:
		case part.Phase == Done:
			f.Note(name + " is updated")
		default:
			f.Note(fmt.Sprintf("%s is %s", name, part.Phase))
		}
	}
}

// abortError returns the error for a wait that timed out or was cancelled. It names the first cause of a stall.
func (f *follower) abortError(cause error) error {
	state := "the API has not responded"
	if f.progress.Target != (Release{}) {
		state = f.progress.Summary()
	}
	remedy := "The cluster goes on by itself, and may just be slow. Run `upikit why` to check it."
	var others []report.Finding
	if len(f.stalls) > 0 {
		state = f.stalls[0].Message
		remedy = f.stalls[0].Remedy
		for _, stall := range f.stalls[1:] {
			others = append(others, stall.Finding(report.SeverityWarning))
		}
	}
	if f.readErr != nil && f.progress.Target != (Release{}) {
		state = f.readErr.Error() + "; last known state: " + state
	} else if f.readErr != nil {
		state = f.readErr.Error()
	}
	verb := "stopped"
	if errors.Is(cause, context.DeadlineExceeded) {
		verb = "timed out"
	}
	failure := report.Errorf(report.KindUnsettled, "%w", cause).WithRemedy("%s", remedy).WithFindings(others...)
	failure.Message = fmt.Sprintf("%s waiting for the upgrade to %s: %s", verb, f.Target, state)
	return failure
}
