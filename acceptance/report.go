package main

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/upikit/upikit/internal/secrets"
	"github.com/upikit/upikit/internal/text/logtext"
	"github.com/upikit/upikit/report"
)

// report returns the results so far as Markdown. The body is one indented code block, so that no text is treated as markup.
func (t *trial) report() string {
	stages := t.stages()
	verdict := "unfinished"
	if t.failure != "" {
		verdict = "failed at " + stages[len(t.outcomes)-1].name
	} else if len(t.outcomes) == len(stages) {
		verdict = "passed"
	}

	var body strings.Builder
	for _, f := range t.facts {
		fmt.Fprintf(&body, "%-30s %s\n", f.name, cmp.Or(f.value, "unknown"))
	}
	body.WriteString("\n")
	for i, s := range stages {
		if i < len(t.outcomes) {
			t.outcomes[i].write(&body, s.name)
		} else {
			fmt.Fprintf(&body, "%-30s not run\n", s.name)
		}
	}
	if t.failure != "" {
		fmt.Fprintf(&body, "\n%s\n", t.failure)
	}

	text := "# upikit acceptance run: " + verdict + "\n\n"
	for line := range strings.Lines(sanitize(body.String(), t.secrets...)) {
		text += strings.TrimRight("    "+line, " \n") + "\n"
	}
	return text
}

func (o outcome) write(body *strings.Builder, name string) {
	result := "passed"
	if o.err != nil {
		result = "FAILED"
	}
	fmt.Fprintf(body, "%-30s %-8s %s\n", name, result, o.took.Round(time.Second))
	for _, part := range o.parts {
		fmt.Fprintf(body, "  %-37s %s\n", part.Name, formatPartTime(part))
	}
}

func formatPartTime(part report.Part) string {
	if part.Skipped != "" {
		return "skipped: " + part.Skipped
	}
	return time.Duration(part.Seconds * float64(time.Second)).Round(time.Second).String()
}

// sanitize removes terminal control sequences and secrets, both the known ones and those recognized by their format.
func sanitize(text string, known ...string) string {
	return strings.TrimSuffix(string(logtext.Clean(secrets.New(known...), []byte(text))), "\n")
}
