package lab

import (
	"context"
	"errors"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/upikit/upikit/internal/cluster"
	"github.com/upikit/upikit/report"
)

func TestOnlyUpikitRunsTheServices(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	for program, want := range map[string]string{"": "not found", os.Args[0]: "is not a upikit binary"} {
		_, err := Cluster{Name: "okd", StateDir: t.TempDir(), Program: program}.Start(t.Context())
		if failure, ok := errors.AsType[*report.Error](err); !ok || failure.Kind != report.KindHost || !strings.Contains(failure.Message, want) {
			t.Errorf("Program %q: %v", program, err)
		}
	}
}

func TestEventsAreSerializedAndStopAfterTheCallReturns(t *testing.T) {
	count := 0
	sendAfterReturn, _ := call(t.Context(), Cluster{Events: func(report.Event) { count++ }}, func(_ context.Context, o cluster.Options) (func(report.Event), error) {
		var senders sync.WaitGroup
		for range 50 {
			senders.Go(func() { o.Events(report.Event{}) })
		}
		senders.Wait()
		return o.Events, nil
	})
	sendAfterReturn(report.Event{})
	if count != 50 {
		t.Errorf("%d events, want 50", count)
	}
}

func TestConsent(t *testing.T) {
	answer := func(agree bool) func(string) bool { return func(string) bool { return agree } }
	for i, consent := range []func(string) bool{answer(true), answer(false), nil} {
		_, err := call(t.Context(), Cluster{Consent: consent}, func(_ context.Context, o cluster.Options) (bool, error) { return true, o.Consent("Sure?") })
		if errors.Is(err, ErrDeclined) != (i > 0) {
			t.Errorf("case %d: %v", i, err)
		}
	}
}

func TestACancelledCallIsInterrupted(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := call(ctx, Cluster{}, func(ctx context.Context, _ cluster.Options) (bool, error) { return false, ctx.Err() })
	if failure, ok := errors.AsType[*report.Error](err); !ok || failure.Kind != report.KindInterrupted || !errors.Is(err, context.Canceled) {
		t.Errorf("got %#v", err)
	}
}
