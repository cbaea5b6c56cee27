package ui

import (
	"bytes"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"github.com/upikit/upikit/report"
)

const frameInterval = 125 * time.Millisecond

// live shows the running steps in a panel that it redraws, below a log of the finished ones.
type live struct {
	out  io.Writer
	size func() (width, height int)
	// log contains the lines that the next frame prints above the panel.
	log   bytes.Buffer
	lines lines
	// drawn is the number of lines in the panel that is on the screen.
	drawn int

	running   map[string]activity
	transfers map[string]report.Transfer
	status    *report.Status
}

type activity struct {
	began time.Time
	text  string
}

func newLive(out io.Writer, size func() (int, int)) *live {
	l := &live{out: out, size: size, running: map[string]activity{}, transfers: map[string]report.Transfer{}}
	l.lines = lines{out: &l.log, began: time.Now()}
	return l
}

func terminalSize(file *os.File) func() (int, int) {
	return func() (int, int) {
		if width, height, err := term.GetSize(int(file.Fd())); err == nil && width > 0 && height > 0 {
			return width, height
		}
		return 80, 24
	}
}

func (l *live) handle(event report.Event) {
	switch {
	case event.Type == report.EventStatus:
		l.status = withLastKnownStages(*event.Status, l.status)
	case event.Type == report.EventWaiting:
		current, known := l.running[event.StepID]
		if !known {
			current.began = event.Time
		}
		l.running[event.StepID] = activity{current.began, event.Message}
	case event.Step != nil && event.Step.State == report.StepRunning:
		l.running[event.StepID] = activity{event.Time, event.Step.Title}
	case event.Transfer != nil && !event.Transfer.Finished:
		l.transfers[event.Transfer.Name] = *event.Transfer
	default:
		if event.Step != nil {
			delete(l.running, event.StepID)
		}
		if event.Transfer != nil {
			delete(l.transfers, event.Transfer.Name)
		}
		l.lines.handle(event)
	}
}

// withLastKnownStages returns a copy of status in which each unknown stage is replaced
// by the node's previous stage, or is empty if there is none.
func withLastKnownStages(status report.Status, previous *report.Status) *report.Status {
	known := map[string]report.Stage{}
	if previous != nil {
		for _, node := range previous.Nodes {
			known[node.Name] = node.Stage
		}
	}
	status.Nodes = slices.Clone(status.Nodes)
	for i, node := range status.Nodes {
		if node.Stage == report.StageUnknown {
			status.Nodes[i].Stage = known[node.Name]
		}
	}
	return &status
}

// animate redraws the panel until the returned function is called. The lock must be the one that guards handle.
func (l *live) animate(lock sync.Locker) (stop func()) {
	done := make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() {
		for open := true; open; {
			select {
			case <-done:
				open = false
			case <-time.After(frameInterval):
			}
			lock.Lock()
			var panel []string
			if open {
				panel = l.panel(time.Now())
			}
			l.draw(panel)
			lock.Unlock()
		}
	})
	return sync.OnceFunc(func() {
		close(done)
		drawing.Wait()
	})
}

// draw replaces the previous panel. It cuts the panel to the terminal's size, because
// the cursor could not move back over a line that has wrapped or scrolled off the screen.
func (l *live) draw(panel []string) {
	var frame strings.Builder
	if l.drawn > 0 {
		frame.WriteString("\r" + ansi.CursorUp(l.drawn) + ansi.EraseScreenBelow)
	}
	frame.Write(l.log.Bytes())
	l.log.Reset()
	width, height := l.size()
	panel = panel[:min(len(panel), height-1)]
	for _, line := range panel {
		frame.WriteString(ansi.Truncate(line, width-1, "…") + "\n")
	}
	l.drawn = len(panel)
	if frame.Len() > 0 {
		_, _ = io.WriteString(l.out, frame.String())
	}
}

func (l *live) panel(now time.Time) []string {
	var text bytes.Buffer
	spinner := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	frame := spinner[now.UnixNano()/int64(frameInterval)%int64(len(spinner))]
	for _, id := range slices.Sorted(maps.Keys(l.running)) {
		current := l.running[id]
		Line(&text, "%c %s (%s): %s", frame, id, now.Sub(current.began).Round(time.Second), current.text)
	}
	for _, name := range slices.Sorted(maps.Keys(l.transfers)) {
		transfer := l.transfers[name]
		Line(&text, "  %s %s  %s", bar(transfer.Done, transfer.Total, 20), transferText(transfer), name)
	}
	if l.status != nil {
		table(&text, stageRows(*l.status))
	}
	return strings.FieldsFunc(text.String(), func(r rune) bool { return r == '\n' })
}

func stageRows(status report.Status) [][]string {
	path := []report.Stage{report.StageLease, report.StageDNS, report.StageConfig, report.StageAPI, report.StageCSR, report.StageReady}
	var rows [][]string
	for _, node := range status.Nodes {
		reached := slices.Index(path, node.Stage) + 1
		if node.Stage == report.StageServing || node.Stage == report.StageRemoved {
			reached = len(path)
		}
		rows = append(rows, []string{"  " + node.Name, bar(int64(reached), int64(len(path)), 12), string(node.Stage), stageMeaning(node)})
	}
	if len(status.Operators) > 0 {
		rows = append(rows, []string{"  operators", bar(int64(status.SettledOperators()), int64(len(status.Operators)), 12), operatorCount(status)})
	}
	return rows
}

func bar(done, total int64, width int) string {
	filled := 0
	if total > 0 {
		filled = int(min(done, total) * int64(width) / total)
	}
	return strings.Repeat("█", filled) + strings.Repeat("░", width-filled)
}
