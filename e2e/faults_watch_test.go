package e2e

import (
	"bufio"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/upikit/upikit/report"
)

// watchedUp is an `upikit up` that runs in the background while the test reads its events.
type watchedUp struct {
	t       *testing.T
	command *exec.Cmd
	ended   chan struct{}

	mu     sync.Mutex
	events []report.Event
}

func startWatchedUp(t *testing.T) *watchedUp {
	t.Helper()
	u := &watchedUp{t: t, ended: make(chan struct{}), command: exec.CommandContext(t.Context(), "upikit", "up", "-o", "json", "--workers", "0", "--timeout", "20m")}
	stderr, err := u.command.StderrPipe()
	if err == nil {
		err = u.command.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	go func() {
		defer close(u.ended)
		lines := bufio.NewScanner(stderr)
		for lines.Buffer(nil, 1<<20); lines.Scan(); {
			var event report.Event
			err := json.Unmarshal(lines.Bytes(), &event)
			isProgress := event.Status != nil || event.Transfer != nil || event.Type == report.EventWaiting
			if err != nil || !isProgress {
				t.Log(lines.Text())
			}
			u.mu.Lock()
			u.events = append(u.events, event)
			u.mu.Unlock()
		}
		_ = u.command.Wait()
	}()
	t.Cleanup(func() { <-u.ended })
	return u
}

func (u *watchedUp) seen() []report.Event {
	u.mu.Lock()
	defer u.mu.Unlock()
	return slices.Clone(u.events)
}

func (u *watchedUp) wait() int {
	<-u.ended
	return u.command.ProcessState.ExitCode()
}

// find waits for an event, until the deadline or until the command exits.
func (u *watchedUp) find(deadline time.Time, wanted func(report.Event) bool) (report.Event, bool) {
	for over := false; ; {
		events := u.seen()
		if i := slices.IndexFunc(events, wanted); i >= 0 {
			return events[i], true
		} else if over {
			return report.Event{}, false
		}
		select {
		case <-u.ended:
			over = true
		case <-time.After(50 * time.Millisecond):
			over = time.Now().After(deadline)
		}
	}
}

func (u *watchedUp) await(what string, wanted func(report.Event) bool) {
	u.t.Helper()
	if _, found := u.find(time.Now().Add(15*time.Minute), wanted); !found {
		u.t.Fatalf("gave up waiting for %s", what)
	}
}

// reports waits for a finding that contains the text. It must arrive within 30s after the fault first appears.
func (u *watchedUp) reports(id, node string, first faultTime, text string) report.Finding {
	u.t.Helper()
	appeared := first()
	event, found := u.find(appeared.Add(time.Minute), func(e report.Event) bool {
		f := e.Finding
		return e.Type == report.EventFinding && f.ID == id && f.Node == node && strings.Contains(f.Message+strings.Join(f.Evidence, "\n"), text)
	})
	if !found {
		u.t.Errorf("up did not report %s of %q with %q", id, node, text)
		return report.Finding{}
	}
	took := event.Time.Sub(appeared).Round(100 * time.Millisecond)
	u.t.Logf("%s was reported after %s", id, took)
	if took > 30*time.Second {
		u.t.Errorf("%s was reported too late", id)
	}
	return *event.Finding
}

func (u *watchedUp) clears(id string) {
	u.t.Helper()
	if _, found := u.find(time.Now().Add(2*time.Minute), func(e report.Event) bool { return e.Type == report.EventCleared && e.Finding.ID == id }); !found {
		u.t.Errorf("up did not report that %s was resolved", id)
	}
}

// reportedOnly fails if up reported a fault that the test did not inject, or reported a fault again before it was resolved.
func (u *watchedUp) reportedOnly(ids ...string) {
	u.t.Helper()
	open := map[string]bool{}
	checkNoProblems(u.t, slices.DeleteFunc(u.seen(), func(e report.Event) bool {
		if e.Finding == nil || !slices.Contains(ids, e.Finding.ID) {
			return false
		}
		if e.Type == report.EventFinding && open[e.Finding.ID] {
			u.t.Errorf("%s was reported twice", e.Finding.ID)
		}
		open[e.Finding.ID] = e.Type == report.EventFinding
		return true
	}))
}

// whenPrinted starts watching the files that match the pattern, and records when the text first appears.
func whenPrinted(t *testing.T, pattern, text string) faultTime {
	printed := make(chan time.Time, 1)
	go func() {
		for t.Context().Err() == nil {
			paths, _ := filepath.Glob(pattern)
			for _, path := range paths {
				if data, _ := os.ReadFile(path); strings.Contains(string(data), text) {
					printed <- time.Now()
					return
				}
			}
			time.Sleep(200 * time.Millisecond)
		}
	}()
	return func() time.Time {
		t.Helper()
		select {
		case at := <-printed:
			return at
		case <-time.After(5 * time.Minute):
			t.Fatalf("%s never contained %q", pattern, text)
			return time.Time{}
		}
	}
}

// faultTime returns the time when a fault first appeared. It waits for the fault if necessary.
type faultTime func() time.Time

func now() faultTime {
	at := time.Now()
	return func() time.Time { return at }
}
