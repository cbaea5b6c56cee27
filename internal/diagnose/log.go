package diagnose

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/upikit/upikit/report"
)

// unstampedTimes is how many lines show that something lasts, in a log without times.
const unstampedTimes = 8

// Log takes a log line by line, and keeps only what the signatures make of it.
type Log struct {
	// Grew is when a live log last had a line added.
	Grew time.Time

	signatures []signature
	// current and past hold, for each signature, the run of lines that goes on and the last that counted.
	current, past []episode
	clock         logClock
	lines         int
	last          string
	booted        bool
}

// episode is a run of lines that match one signature.
type episode struct {
	times       int
	began, seen time.Duration
	// number is that of the first line, and before is the line that came ahead of it.
	number              int
	before, first, last string
	it                  string
}

// NewLog returns an empty Log.
func NewLog() *Log {
	all := signatures()
	return &Log{signatures: all, current: make([]episode, len(all)), past: make([]episode, len(all))}
}

// Lines counts the lines taken.
func (l *Log) Lines() int { return l.lines }

// Add takes a line. host is the time now for a node of a running cluster, and zero for a saved log.
func (l *Log) Add(line string, host time.Time) {
	l.lines++
	// A terminal ignores NUL, and a serial console can send one anywhere in a line.
	line = strings.ReplaceAll(line, "\x00", "")
	if strings.IndexByte(line, ansi.ESC) >= 0 {
		line = ansi.Strip(line)
	}
	// A console ends lines with CR too, and rewrites them with it.
	for part := range strings.SplitSeq(line, "\r") {
		if part = strings.TrimLeft(part, " \t"); part != "" {
			l.take(part, host)
		}
	}
}

func (l *Log) take(line string, host time.Time) {
	rebooted := l.clock.read(line) || strings.HasPrefix(line, "-- Boot ") || holds(line, []string{"] Linux version ", "kernel: Linux version ", "GRUB version ", "-- Reboot --"})
	if rebooted {
		l.booted = false
	}
	l.booted = l.booted || !host.IsZero() && holds(line, bootedTexts())
	for i := range l.signatures {
		s, run := &l.signatures[i], &l.current[i]
		it, matches := s.match(line, host)
		if run.times > 0 && (rebooted || l.faded(s, run, 0) || !matches && holds(line, s.clears)) {
			if l.counts(s, run, 0) {
				l.past[i] = *run
			}
			*run = episode{}
		}
		if !matches {
			continue
		}
		if run.times == 0 {
			*run = episode{began: l.clock.elapsed, number: l.lines, before: l.last, first: line}
		}
		run.times, run.seen, run.last, run.it = run.times+1, l.clock.elapsed, line, it
	}
	if _, stamped := dayStamp(line); !stamped || len(line) > len(time.TimeOnly) {
		l.last = line
	}
}

func (l *Log) faded(s *signature, run *episode, idle time.Duration) bool {
	return s.fades > 0 && l.clock.elapsed+idle-run.seen > s.fades
}

func (l *Log) counts(s *signature, run *episode, idle time.Duration) bool {
	if s.hangs > 0 {
		return l.clock.elapsed+idle-run.seen >= s.hangs
	}
	return run.times >= s.times && (run.seen-run.began >= s.lasts || l.clock.elapsed == 0 && run.times >= unstampedTimes)
}

func (run *episode) finding(f fault, node string) Finding {
	var evidence []string
	if f.fatal || f.id == "pull-failing" {
		// These lines give only the outcome, and the one before them the reason.
		evidence = append(evidence, run.before)
	}
	evidence = append(evidence, run.first)
	if run.times > 2 {
		evidence = append(evidence, fmt.Sprintf("(%d more like it)", run.times-2))
	}
	if run.times > 1 {
		evidence = append(evidence, run.last)
	}
	return f.found(node, run.it, evidence...)
}

// live gives what a running node's log shows now.
func (l *Log) live(known map[string]fault, node string, now time.Time) []Finding {
	var findings []Finding
	idle := max(0, now.Sub(l.Grew))
	for i := range l.signatures {
		if s, run := &l.signatures[i], &l.current[i]; run.times > 0 && !l.faded(s, run, idle) && l.counts(s, run, idle) {
			findings = append(findings, run.finding(known[s.fault], node).since(l.Grew.Add(run.began-l.clock.elapsed)))
		}
	}
	return findings
}

// Findings gives what a saved log shows. What was brief, or is over by its end, is only noted.
func (l *Log) Findings(file string) []Finding {
	var findings []Finding
	known := faults()
	for i := range l.signatures {
		s, run := &l.signatures[i], &l.current[i]
		f := known[s.fault]
		switch {
		case run.times > 0 && l.counts(s, run, 0):
		case l.past[i].times > 0:
			run = &l.past[i]
			f.severity, f.cause, f.cure = report.SeverityInfo, "over by the end of the log: "+f.cause, ""
		case run.times > 0 && s.fault != "no-config-server":
			f.severity, f.cause = report.SeverityInfo, "seen only briefly, as in a healthy install; if it lasts, "+f.cause
		default:
			continue
		}
		finding := run.finding(f, "")
		finding.File, finding.Line = file, run.number
		findings = append(findings, finding)
	}
	slices.SortStableFunc(findings, func(a, b Finding) int { return a.Line - b.Line })
	return settle(findings)
}
