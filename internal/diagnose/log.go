package diagnose

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/upikit/upikit/report"
)

// minMatchesWithoutTimestamps is how many matching lines indicate a lasting problem in a log that has no timestamps.
const minMatchesWithoutTimestamps = 8

// Log reads a log line by line. It keeps only the results of matching the signatures, not the whole log.
type Log struct {
	// Grew is when a live log last had a line added.
	Grew time.Time

	signatures []signature
	// For each signature, current is the ongoing run of matches, and past is the last significant run that has ended.
	current, past []matchRun
	clock         logClock
	lines         int
	last          string
	booted        bool
}

// matchRun is a run of lines that match one signature.
type matchRun struct {
	count           int
	began, lastSeen time.Duration
	// lineNumber is the number of the first matching line, and previousLine is the line before it.
	lineNumber                int
	previousLine, first, last string
	subject                   string
}

// NewLog returns an empty Log.
func NewLog() *Log {
	all := signatures()
	return &Log{signatures: all, current: make([]matchRun, len(all)), past: make([]matchRun, len(all))}
}

// Lines returns the number of lines added.
func (l *Log) Lines() int { return l.lines }

// Add processes one line. For a node of a running cluster, host is the host's current time. For a saved log, it is zero.
func (l *Log) Add(line string, host time.Time) {
	l.lines++
	// A terminal ignores NUL, and a serial console can send one anywhere in a line.
	line = strings.ReplaceAll(line, "\x00", "")
	if strings.IndexByte(line, ansi.ESC) >= 0 {
		line = ansi.Strip(line)
	}
	// A console also uses CR to end a line or to overwrite it.
	for part := range strings.SplitSeq(line, "\r") {
		part = strings.TrimLeft(part, " \t")
		if part != "" {
			l.addPart(part, host)
		}
	}
}

func (l *Log) addPart(line string, host time.Time) {
	rebooted := l.clock.read(line) || strings.HasPrefix(line, "-- Boot ") ||
		containsAny(line, []string{"] Linux version ", "kernel: Linux version ", "GRUB version ", "-- Reboot --"})
	if rebooted {
		l.booted = false
	}
	if !l.booted && !host.IsZero() {
		l.booted = containsAny(line, bootedTexts())
	}
	for i := range l.signatures {
		s := &l.signatures[i]
		run := &l.current[i]
		subject, matches := s.match(line, host)
		if run.count > 0 && (rebooted || l.expired(s, run, 0) || (!matches && containsAny(line, s.clearedBy))) {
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
		run.count++
		run.lastSeen = l.clock.elapsed
		run.last = line
		run.subject = subject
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
	longEnough := run.lastSeen-run.began >= s.minDuration
	manyWithoutTimestamps := l.clock.elapsed == 0 && run.count >= minMatchesWithoutTimestamps
	return run.count >= s.minCount && (longEnough || manyWithoutTimestamps)
}

func (run *matchRun) finding(f fault, node string) Finding {
	var evidence []string
	if f.fatal || f.id == "pull-failing" {
		// The matching line reports only the failure. The line before it has the reason.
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

// currentFindings returns the faults that a running node's log shows now.
func (l *Log) currentFindings(known map[string]fault, node string, now time.Time) []Finding {
	var findings []Finding
	idle := max(0, now.Sub(l.Grew))
	for i := range l.signatures {
		s := &l.signatures[i]
		run := &l.current[i]
		if run.count > 0 && !l.expired(s, run, idle) && l.isSignificant(s, run, idle) {
			findings = append(findings, run.finding(known[s.fault], node).withSince(l.Grew.Add(run.began-l.clock.elapsed)))
		}
	}
	return findings
}

// Findings returns the faults that a saved log shows. A fault that was brief, or that ended before the log did, has the severity info.
func (l *Log) Findings(file string) []Finding {
	var findings []Finding
	known := faults()
	for i := range l.signatures {
		s := &l.signatures[i]
		run := &l.current[i]
		f := known[s.fault]
		switch {
		case run.count > 0 && l.isSignificant(s, run, 0):
		case l.past[i].count > 0:
			run = &l.past[i]
			f.severity = report.SeverityInfo
			f.message = "seen earlier in the log, but resolved by its end: " + f.message
			f.remedy = ""
		case run.count > 0 && s.fault != "no-config-server":
			f.severity = report.SeverityInfo
			f.message = "seen only briefly, which is normal in a healthy install; if it continues, it means: " + f.message
		default:
			continue
		}
		finding := run.finding(f, "")
		finding.File = file
		finding.Line = run.lineNumber
		findings = append(findings, finding)
	}
	slices.SortStableFunc(findings, func(a, b Finding) int { return a.Line - b.Line })
	return sortAndDeduplicate(findings)
}
