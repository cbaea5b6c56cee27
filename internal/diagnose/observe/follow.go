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
	hostInterval   = 2 * time.Second
	apiInterval     = 5 * time.Second
	journalInterval = 20 * time.Second
)

// Follow passes on fresh evidence every two seconds, from the first boot until it is stopped.
// Before it returns it reads the consoles, so that it can tell their old lines from those of a node started later.
func (o *Observer) Follow(ctx context.Context, each func(diagnose.Evidence)) (stop func()) {
	s := observation{record: o.State.Record(), apiObservation: apiObservation{apiErr: errors.New("it has not answered yet")}}
	for _, node := range s.record.Plan.Nodes {
		_, _ = o.console(s.record, node.Name, true) // a later look reports the same error
	}
	ctx, cancel := context.WithCancel(ctx)
	var following sync.WaitGroup
	following.Go(func() {
		api, journal := poller[apiObservation]{interval: apiInterval}, poller[journalObservation]{interval: journalInterval}
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(hostInterval):
			}
			if s.record = o.State.Record(); !s.record.Generation.AnyNodeBooted() {
				continue
			}
			o.observeHost(ctx, &s)
			api.collect(&s.apiObservation)
			journal.collect(&s.journal)
			if record, last := s.record, s.apiObservation; last.apiErr == nil || s.apiServed() {
				api.start(&following, func() apiObservation { return o.observeAPI(ctx, record, last) })
			}
			if node, worth := s.journalNode(); worth {
				journal.start(&following, func() journalObservation { return readJournal(ctx, node, o.State.SSHKey()) })
			} else if s.libvirtErr == nil {
				s.journal = journalObservation{}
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

func (s observation) apiServed() bool {
	return slices.ContainsFunc(s.services.Backends, func(b control.Backend) bool { return b.Port == layout.PortAPI && b.Up })
}

// poller asks a slow source in the background, one question at a time.
type poller[T any] struct {
	interval  time.Duration
	lastStart   time.Time
	result chan T
}

func (e *poller[T]) start(group *sync.WaitGroup, ask func() T) {
	if e.result != nil || time.Since(e.lastStart) < e.interval {
		return
	}
	answer := make(chan T, 1)
	e.result, e.lastStart = answer, time.Now()
	group.Go(func() { answer <- ask() })
}

func (e *poller[T]) collect(into *T) {
	select {
	case *into = <-e.result:
		e.result = nil
	default:
	}
}
