package diagnose

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/upikit/upikit/report"
)

// minMatchesWithoutTimestamps is how many lines show that something lasts, in a log without times.
const minMatchesWithoutTimestamps = 8

// Log takes a log line by line, and keeps only what the signatures make of it.
type Log struct {
	// Grew is when a live log last had a line added.
	Grew time.Time

	signatures []signature
	// current and past hold, for each signature, the run of lines that goes on and the last that counted.
	current, past []matchRun
	clock         logClock
	lines         int
	last          string
	booted        bool
}

// matchRun is a run of lines that match one signature.
type matchRun struct {
	count       int
	began, lastSeen time.Duration
	// lineNumber is that of the first line, and before is the line that came ahead of it.
	lineNumber              int
	previousLine, first, last string
	subject                  string
}

// NewLog returns an empty Log.
func NewLog() *Log {
	all := signatures()
	return &Log{signatures: all, current: make([]matchRun, len(all)), past: make([]matchRun, len(all))}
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
			l.addPart(part, host)
		}
	}
}

func (l *Log) addPart(line string, host time.Time) {
	rebooted := l.clock.read(line) || strings.HasPrefix(line, "-- Boot ") || containsAny(line, []string{"] Linux version ", "kernel: Linux version ", "GRUB version ", "-- Reboot --"})
	if rebooted {
		l.booted = false
	}
	l.booted = l.booted || !host.IsZero() && containsAny(line, bootedTexts())
	for i := range l.signatures {
		s, run := &l.signatures[i], &l.current[i]
		it, matches := s.match(line, host)
		if run.count > 0 && (rebooted || l.expired(s, run, 0) || !matches && containsAny(line, s.clearedBy)) {
			if l.isSignificant(s, run, 0) {
				l.past[i] = *run
			}
			*run = matchRun{}
		}
		if !matches {
			continue
		}
		if run.count == 0 {
			*run = matchRun{began: l.clock.elapsed, lineNumber: l.lines, previousLine: l.last, first: line}
		}
		run.count, run.lastSeen, run.last, run.subject = run.count+1, l.clock.elapsed, line, it
	}
	if _, stamped := parseTimeOfDay(line); !stamped || len(line) > len(time.TimeOnly) {
		l.last = line
	}
}

func (l *Log) expired(s *signature, run *matchRun, idle time.Duration) bool {
	return s.expiresAfter > 0 && l.clock.elapsed+idle-run.lastSeen > s.expiresAfter
}

func (l *Log) isSignificant(s *signature, run *matchRun, idle time.Duration) bool {
	if s.hangsAfter > 0 {
		return l.clock.elapsed+idle-run.lastSeen >= s.hangsAfter
	}
	return run.count >= s.minCount && (run.lastSeen-run.began >= s.minDuration || l.clock.elapsed == 0 && run.count >= minMatchesWithoutTimestamps)
}

func (run *matchRun) finding(f fault, node string) Finding {
	var evidence []string
	if f.fatal || f.id == "pull-failing" {
		// These lines give only the outcome, and the one before them the reason.
		evidence = append(evidence, run.previousLine)
	}
	evidence = append(evidence, run.first)
	if run.count > 2 {
		evidence = append(evidence, fmt.Sprintf("(%d more like it)", run.count-2))
	}
	if run.count > 1 {
		evidence = append(evidence, run.last)
	}
	return f.newFinding(node, run.subject, evidence...)
}

// currentFindings gives what a running node's log shows now.
func (l *Log) currentFindings(known map[string]fault, node string, now time.Time) []Finding {
	var findings []Finding
	idle := max(0, now.Sub(l.Grew))
	for i := range l.signatures {
		if s, run := &l.signatures[i], &l.current[i]; run.count > 0 && !l.expired(s, run, idle) && l.isSignificant(s, run, idle) {
			findings = append(findings, run.finding(known[s.fault], node).withSince(l.Grew.Add(run.began-l.clock.elapsed)))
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
		case run.count > 0 && l.isSignificant(s, run, 0):
		case l.past[i].count > 0:
			run = &l.past[i]
			f.severity, f.message, f.remedy = report.SeverityInfo, "over by the end of the log: "+f.message, ""
		case run.count > 0 && s.fault != "no-config-server":
			f.severity, f.message = report.SeverityInfo, "seen only briefly, as in a healthy install; if it lasts, "+f.message
		default:
			continue
		}
		finding := run.finding(f, "")
		finding.File, finding.Line = file, run.lineNumber
		findings = append(findings, finding)
	}
	slices.SortStableFunc(findings, func(a, b Finding) int { return a.Line - b.Line })
	return sortAndDeduplicate(findings)
}
