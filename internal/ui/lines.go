package ui

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/upikit/upikit/internal/text/plural"
	"github.com/upikit/upikit/report"
)

// lines shows events as a log: one line for each change, with the time since the start.
type lines struct {
	out       io.Writer
	began     time.Time
	stages    map[string]report.Stage
	operators string
	// lastNote is the last note that was printed. Two parts of a step may both report the same problem.
	lastNote string
}

func (l *lines) handle(event report.Event) {
	switch event.Type {
	case report.EventStep:
		if text := stepText(*event.Step); text != "" {
			l.print(event, event.StepID, text)
		}
	case report.EventTransfer:
		l.print(event, event.Transfer.Name, transferText(*event.Transfer))
	case report.EventFinding:
		Findings(l.out, []report.Finding{*event.Finding})
	case report.EventStatus:
		l.printStatusChanges(event)
	default:
		if note := event.StepID + ": " + event.Message; note != l.lastNote {
			l.lastNote = note
			l.print(event, event.StepID, event.Message)
		}
	}
}

func (l *lines) printStatusChanges(event report.Event) {
	if event.Status.Suspended {
		// The nodes are off or paused on purpose while their memory is loaded.
		return
	}
	if l.stages == nil {
		l.stages = map[string]report.Stage{}
	}
	for _, node := range event.Status.Nodes {
		// A stage is unknown for a moment whenever the API server restarts, which is normal during an install.
		if node.Stage == report.StageUnknown {
			continue
		}
		previous, seen := l.stages[node.Name]
		removedEarlier := !seen && node.Stage == report.StageRemoved
		if previous != node.Stage && node.Stage != report.StagePlanned && !removedEarlier {
			l.print(event, node.Name, stageText(node))
		}
		l.stages[node.Name] = node.Stage
	}
	if count := operatorCount(*event.Status); len(event.Status.Operators) > 0 && count != l.operators {
		l.operators = count
		l.print(event, "operators", count)
	}
}

func (l *lines) print(event report.Event, subject, text string) {
	if subject != "" {
		text = subject + ": " + text
	}
	elapsed := max(0, int(event.Time.Sub(l.began).Seconds()))
	fmt.Fprintf(l.out, "[%02d:%02d] %s\n", elapsed/60, elapsed%60, indented(text, "        "))
}

// stageText describes the stage that a node has reached. The meaning comes first, because a name such as csr looks like a task.
func stageText(node report.NodeStatus) string {
	meaning := stageMeaning(node)
	if meaning == "" || isPoweredOff(node) {
		return string(node.Stage)
	}
	if node.Stage == report.StageBooting {
		// A resumed VM is also in this stage, although it does not boot.
		return meaning
	}
	return fmt.Sprintf("%s (stage %s)", meaning, node.Stage)
}

// stepText describes a step event. It returns "" for a step that had nothing to do.
func stepText(step report.Step) string {
	switch step.State {
	case report.StepRunning:
		const maxReasons = 3
		if len(step.Reasons) > maxReasons {
			return fmt.Sprintf("%s; and %s", strings.Join(step.Reasons[:maxReasons], "; "), plural.Count(len(step.Reasons)-maxReasons, "more action"))
		}
		return strings.Join(step.Reasons, "; ")
	case report.StepApplied:
		return "done in " + duration(step.Seconds)
	case report.StepDone:
		return ""
	default:
		return fmt.Sprintf("%s after %s", step.State, duration(step.Seconds))
	}
}

func transferText(t report.Transfer) string {
	switch {
	case t.Finished:
		return size(max(t.Done, t.Total)) + ", done"
	case t.Total > 0:
		return fmt.Sprintf("%d%% of %s", t.Done*100/t.Total, size(t.Total))
	default:
		return size(t.Done)
	}
}
