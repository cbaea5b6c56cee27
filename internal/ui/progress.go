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
	// lastTransfer thins out each transfer's events to one an interval.
	lastTransfer map[string]time.Time
	interval     time.Duration
}

// NewProgress writes one JSON event a line, or else draws live on a terminal and plain lines on anything else.
func NewProgress(out *os.File, asJSON bool) *Progress {
	switch {
	case asJSON:
		encoder := json.NewEncoder(escaping{out})
		return newProgress(time.Second, func(event report.Event) { _ = encoder.Encode(event) })
	case IsTerminal(out) && os.Getenv("TERM") != "dumb":
		screen := newLive(out, terminalSize(out))
		progress := newProgress(0, screen.take)
		progress.end = screen.animate(&progress.mu)
		return progress
	default:
		return PlainProgress(out)
	}
}

// PlainProgress shows progress as lines, even on a terminal.
func PlainProgress(out io.Writer) *Progress {
	return newProgress(5*time.Second, (&lines{out: out, began: time.Now()}).take)
}

func newProgress(interval time.Duration, show func(report.Event)) *Progress {
	return &Progress{show: show, end: func() {}, interval: interval, lastTransfer: map[string]time.Time{}}
}

// Show takes an event.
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

// Close clears whatever is drawn live, so that the result can follow. It may be called again.
func (p *Progress) Close() { p.end() }
