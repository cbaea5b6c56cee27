package ui

import (
	"encoding/json"
	"io"
	"os"
	"sync"
	"time"

	"github.com/upikit/upikit/report"
)

// Progress shows a long command's events. It is safe for concurrent use.
type Progress struct {
	mu   sync.Mutex
	show func(report.Event)
	end  func()
	// lastTransfer records when each transfer was last shown, to limit it to one event per interval.
	lastTransfer map[string]time.Time
	interval     time.Duration
}

// NewProgress returns a Progress that writes to out. With asJSON it writes one JSON event per line.
// Otherwise it draws a live panel on a terminal, and writes plain lines to anything else.
func NewProgress(out *os.File, asJSON bool) *Progress {
	switch {
	case asJSON:
		encoder := json.NewEncoder(jsonEscaper{out})
		return newProgress(time.Second, func(event report.Event) { _ = encoder.Encode(event) })
	case IsTerminal(out) && os.Getenv("TERM") != "dumb":
		screen := newLive(out, terminalSize(out))
		progress := newProgress(0, screen.handle)
		progress.end = screen.animate(&progress.mu)
		return progress
	default:
		return PlainProgress(out)
	}
}

// PlainProgress shows progress as lines, even on a terminal.
func PlainProgress(out io.Writer) *Progress {
	return newProgress(5*time.Second, (&lines{out: out, began: time.Now()}).handle)
}

func newProgress(interval time.Duration, show func(report.Event)) *Progress {
	return &Progress{show: show, end: func() {}, interval: interval, lastTransfer: map[string]time.Time{}}
}

// Show displays an event.
func (p *Progress) Show(event report.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if transfer := event.Transfer; transfer != nil && !transfer.Finished {
		if event.Time.Sub(p.lastTransfer[transfer.Name]) < p.interval {
			return
		}
		p.lastTransfer[transfer.Name] = event.Time
	}
	p.show(event)
}

// Close erases the live panel, so that the result can be printed. It is safe to call more than once.
func (p *Progress) Close() { p.end() }
