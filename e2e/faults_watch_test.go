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

// watchedUp is an `upikit up` whose events can be read while it runs.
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
			if json.Unmarshal(lines.Bytes(), &event) != nil || event.Status == nil && event.Transfer == nil && event.Type != report.EventWaiting {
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

// find waits for an event, until the deadline or the command's end.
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
		u.t.Fatalf("never saw %s", what)
	}
}

// reports waits for a finding that mentions the text, which is due within 30 s of the fault's first showing.
func (u *watchedUp) reports(id, node string, first showing, text string) report.Finding {
	u.t.Helper()
	showed := first()
	event, found := u.find(showed.Add(time.Minute), func(e report.Event) bool {
		f := e.Finding
		return e.Type == report.EventFinding && f.ID == id && f.Node == node && strings.Contains(f.Message+strings.Join(f.Evidence, "\n"), text)
	})
	if !found {
		u.t.Errorf("up did not report %s of %q with %q", id, node, text)
		return report.Finding{}
	}
	took := event.Time.Sub(showed).Round(100 * time.Millisecond)
	if u.t.Logf("%s was reported after %s", id, took); took > 30*time.Second {
		u.t.Errorf("%s was reported too late", id)
	}
	return *event.Finding
}

func (u *watchedUp) clears(id string) {
	u.t.Helper()
	if _, found := u.find(time.Now().Add(2*time.Minute), func(e report.Event) bool { return e.Type == report.EventCleared && e.Finding.ID == id }); !found {
		u.t.Errorf("up did not say that %s had cleared", id)
	}
}

// blamedOnly fails for a fault that nobody injected, and for one told twice without clearing between.
func (u *watchedUp) blamedOnly(ids ...string) {
	u.t.Helper()
	open := map[string]bool{}
	checkBlameless(u.t, slices.DeleteFunc(u.seen(), func(e report.Event) bool {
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

// whenPrinted notes, from now on, when a text first appears in the file that a pattern names.
func whenPrinted(t *testing.T, pattern, text string) showing {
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
			t.Fatalf("%s never showed %q", pattern, text)
			return time.Time{}
		}
	}
}

// showing gives the time at which a fault first showed, waiting for it if need be.
type showing func() time.Time

func now() showing {
	at := time.Now()
	return func() time.Time { return at }
}
