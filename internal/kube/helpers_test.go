package kube_test

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/upikit/upikit/internal/kube"
	"github.com/upikit/upikit/internal/kube/kubetest"
	"github.com/upikit/upikit/report"
)

var shared kubetest.Server

func TestMain(m *testing.M) {
	defer shared.Close()
	m.Run()
}

// backgroundWait is a wait that runs in its own goroutine.
type backgroundWait struct {
	t      *testing.T
	cancel context.CancelFunc
	result chan error
	mu     sync.Mutex
	notes  []string
}

func startWait(t *testing.T, wait func(context.Context, kube.Progress) error) *backgroundWait {
	ctx, cancel := context.WithTimeout(t.Context(), kubetest.Timeout)
	t.Cleanup(cancel)
	w := &backgroundWait{t: t, cancel: cancel, result: make(chan error, 1)}
	go func() {
		w.result <- wait(ctx, func(note string) {
			w.mu.Lock()
			defer w.mu.Unlock()
			w.notes = append(w.notes, note)
		})
	}()
	return w
}

// waitForNote waits until the newest note contains the text, and fails if the wait ends first.
func (w *backgroundWait) waitForNote(text string) {
	w.t.Helper()
	kubetest.Eventually(w.t, "a note contains "+text, func() bool {
		w.t.Helper()
		w.mu.Lock()
		defer w.mu.Unlock()
		if len(w.result) > 0 {
			w.t.Fatalf("the wait ended with %v, want it to be waiting with the note %q; notes: %q", <-w.result, text, w.notes)
		}
		return len(w.notes) > 0 && strings.Contains(w.notes[len(w.notes)-1], text)
	})
}

func (w *backgroundWait) wantSuccess() {
	w.t.Helper()
	if err := <-w.result; err != nil {
		w.t.Fatal(err)
	}
	if len(slices.Compact(slices.Clone(w.notes))) != len(w.notes) {
		w.t.Errorf("a note was repeated: %q", w.notes)
	}
}

func (w *backgroundWait) cancelAndWantError(kind report.Kind, texts ...string) {
	w.t.Helper()
	w.cancel()
	err := <-w.result
	if !errors.Is(err, context.Canceled) {
		w.t.Errorf("%v does not wrap the context's error", err)
	}
	wantError(w.t, err, kind, texts...)
}

func wantError(t *testing.T, err error, kind report.Kind, texts ...string) {
	t.Helper()
	reportErr, ok := errors.AsType[*report.Error](err)
	if !ok || reportErr.Kind != kind || reportErr.Remedy == "" {
		t.Fatalf("got %#v, want kind %s and a remedy", err, kind)
	}
	for _, text := range texts {
		if !strings.Contains(err.Error(), text) {
			t.Errorf("%q does not contain %q", err, text)
		}
	}
}

// condition returns a condition that last changed an hour ago.
func condition(kind, status, message string) string {
	return kubetest.Condition(kind, status, "", message, time.Now().Add(-time.Hour))
}

func defineConfigKinds(t *testing.T) {
	shared.DefineReal(t, "clusterversions.config.openshift.io")
	shared.DefineReal(t, "clusteroperators.config.openshift.io")
}

func waitOperators(client *kube.Client, expected kube.Expectation) func(context.Context, kube.Progress) error {
	return func(ctx context.Context, progress kube.Progress) error {
		return client.WaitOperators(ctx, expected, progress)
	}
}

// clockAhead sets the Date header of responses to simulate a cluster with a wrong clock.
type clockAhead struct {
	http.ResponseWriter
	by time.Duration
}

func (w clockAhead) WriteHeader(code int) {
	w.Header().Set("Date", time.Now().Add(w.by).UTC().Format(http.TimeFormat))
	w.ResponseWriter.WriteHeader(code)
}

func (w clockAhead) Unwrap() http.ResponseWriter { return w.ResponseWriter }
