package observe

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/upikit/upikit/internal/diagnose"
	"github.com/upikit/upikit/internal/layout"
	"github.com/upikit/upikit/internal/services/control"
)

// The host's own sources cost next to nothing. The API and SSH cost the nodes, which are busy installing.
const (
	localEvery   = 2 * time.Second
	apiEvery     = 5 * time.Second
	journalEvery = 20 * time.Second
)

// Follow passes on fresh evidence every two seconds, from the first boot until it is stopped.
// Before it returns it reads the consoles, so that it can tell their old lines from those of a node started later.
func (o *Observer) Follow(ctx context.Context, each func(diagnose.Evidence)) (stop func()) {
	s := sight{record: o.State.Record(), apiSight: apiSight{apiErr: errors.New("it has not answered yet")}}
	for _, node := range s.record.Plan.Nodes {
		_, _ = o.console(s.record, node.Name, true) // a later look reports the same error
	}
	ctx, cancel := context.WithCancel(ctx)
	var following sync.WaitGroup
	following.Go(func() {
		api, journal := errand[apiSight]{every: apiEvery}, errand[journalSight]{every: journalEvery}
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(localEvery):
			}
			if s.record = o.State.Record(); !s.record.Generation.AnyNodeBooted() {
				continue
			}
			o.lookLocally(ctx, &s)
			api.collect(&s.apiSight)
			journal.collect(&s.journal)
			if record, last := s.record, s.apiSight; last.apiErr == nil || s.apiServed() {
				api.send(&following, func() apiSight { return o.lookAtAPI(ctx, record, last) })
			}
			if node, worth := s.journalNode(); worth {
				journal.send(&following, func() journalSight { return readJournal(ctx, node, o.State.SSHKey()) })
			} else if s.libvirtErr == nil {
				s.journal = journalSight{}
			}
			if ctx.Err() == nil {
				each(o.evidence(s))
			}
		}
	})
	return func() {
		cancel()
		following.Wait()
	}
}

func (s sight) apiServed() bool {
	return slices.ContainsFunc(s.services.Backends, func(b control.Backend) bool { return b.Port == layout.PortAPI && b.Up })
}

// errand asks a slow source in the background, one question at a time.
type errand[T any] struct {
	every  time.Duration
	sent   time.Time
	answer chan T
}

func (e *errand[T]) send(group *sync.WaitGroup, ask func() T) {
	if e.answer != nil || time.Since(e.sent) < e.every {
		return
	}
	answer := make(chan T, 1)
	e.answer, e.sent = answer, time.Now()
	group.Go(func() { answer <- ask() })
}

func (e *errand[T]) collect(into *T) {
	select {
	case *into = <-e.answer:
		e.answer = nil
	default:
	}
}
