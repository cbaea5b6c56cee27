package ui

import (
	"fmt"
	"io"

	"github.com/upikit/upikit/internal/text/suggest"
	"github.com/upikit/upikit/report"
)

// Output is a stream that a person reads. Suggested commands are completed for that person's shell.
type Output struct {
	io.Writer
	Shell suggest.Shell
}

// shellOf returns the Shell of an Output. For any other writer it returns the zero Shell, which changes no command.
func shellOf(w io.Writer) suggest.Shell {
	output, _ := w.(Output)
	return output.Shell
}

// Advice prints one line of text that suggests a command.
func Advice(w io.Writer, format string, args ...any) {
	Line(w, "%s", shellOf(w).Complete(fmt.Sprintf(format, args...)))
}

// CompleteCommands returns a copy of the event in which the suggested commands are completed for a shell.
func CompleteCommands(event report.Event, shell suggest.Shell) report.Event {
	if event.Type == report.EventNote {
		event.Message = shell.Complete(event.Message)
	}
	if event.Finding != nil {
		finding := *event.Finding
		finding.Remedy = shell.Complete(finding.Remedy)
		event.Finding = &finding
	}
	return event
}
