package observe

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/upikit/upikit/internal/diagnose"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/report"
)

const failure = "booting\nignition[7]: Ignition failed: resource not found\n"

func gzipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return out.String()
}

func archived(namesAndTexts ...string) string {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for i := 0; i < len(namesAndTexts); i += 2 {
		_ = w.WriteHeader(&tar.Header{Name: namesAndTexts[i], Size: int64(len(namesAndTexts[i+1]))})
		_, _ = io.WriteString(w, namesAndTexts[i+1])
	}
	_ = w.Close()
	return out.String()
}

func TestReadSaved(t *testing.T) {
	asUTF16 := func(order unicode.Endianness, bom unicode.BOMPolicy) string {
		text, _ := unicode.UTF16(order, bom).NewEncoder().String(failure)
		return text
	}
	const found = "a:2 ignition-failed"
	cut := gzipped(failure)
	for name, c := range map[string]struct {
		content, want string
		err           error
	}{
		"plain":              {content: failure, want: found},
		"CRLF and a BOM":     {content: "\ufeff" + strings.ReplaceAll(failure, "\n", "\r\n"), want: found},
		"colour":             {content: strings.ReplaceAll(failure, "failed", "\x1b[0;1;31mfailed\x1b[0m"), want: found},
		"no-break spaces":    {content: strings.ReplaceAll(failure, " ", "\u00a0"), want: found},
		"UTF-16":             {content: asUTF16(unicode.LittleEndian, unicode.UseBOM), want: found},
		"UTF-16BE":           {content: asUTF16(unicode.BigEndian, unicode.UseBOM), want: found},
		"UTF-16 with no BOM": {content: asUTF16(unicode.LittleEndian, unicode.IgnoreBOM), want: found},
		"gzip of UTF-16":     {content: gzipped(asUTF16(unicode.LittleEndian, unicode.UseBOM)), want: found},
		"console noise":      {content: "\x00\xfe\x00\x00" + failure, want: found},
		"stray bytes":        {content: "\ufeffcaf\xe9 " + failure, want: found},
		"an endless line":    {content: strings.Repeat("x", 20*lineLimit) + " Kernel panic - not syncing" + failure[7:], want: found},
		"only CR":            {content: strings.Repeat("booting\r", lineLimit) + failure[8:], want: "ignition-failed"},
		"a bundle":           {content: gzipped(archived("run.sh", failure, "b/journal.log.gz", gzipped(failure))), want: "b/journal.log.gz:2 ignition-failed"},
		"truncated gzip":     {content: cut[:len(cut)-6], want: found, err: io.ErrUnexpectedEOF},
		"a binary journal":   {content: "LPKSHHRH" + failure, err: errNotText},
	} {
		var got []string
		err := ReadSaved(t.Context(), "a", strings.NewReader(c.content), func(name string, log *diagnose.Log) {
			for _, f := range log.Findings(name) {
				got = append(got, fmt.Sprintf("%s:%d %s", f.File, f.Line, f.ID))
			}
		})
		if !errors.Is(err, c.err) || len(got) > 1 || !strings.HasSuffix(strings.Join(got, ""), c.want) {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestTheInstallersBundle(t *testing.T) {
	const operators = `{"items": [{"metadata": {"name": "etcd"}, "status": {"conditions": [{"type": "Degraded", "status": "True", "message": "no\nquorum"}]}}]}`
	const expired = "E0302 10:00:00.000000 1 a.go:1] x509: certificate has expired or is not yet valid: current time A is after B\n"
	for want, bundle := range map[string]string{
		"operator-message: etcd Unknown Unknown True no quorum": archived("b/resources/clusteroperators.json", operators),
		"certificates-expired: E0302":                           archived("b/resources/clusteroperators.json", "", "b/bootstrap/containers/api.log", expired),
		"certificate-not-valid: E0302":                          archived("b/control-plane/10.0.0.5/containers/api.log", expired),
		"failed-unit: * mine.service":                           archived("b/failed-units.txt", "* mine.service loaded failed failed Mine\n"),
	} {
		var logs diagnose.SavedLogs
		err := ReadSaved(t.Context(), "a", strings.NewReader(bundle), logs.Add)
		found := logs.Explain(strings.Clone).Findings
		if err != nil || len(found) != 1 || !strings.HasPrefix(found[0].ID+": "+found[0].Evidence[0], want) {
			t.Errorf("got %+v, %v, want %q", found, err, want)
		}
	}
}

func hasErrors(log *diagnose.Log) bool {
	return log != nil && report.HasErrors(diagnose.Public(log.Findings(""), strings.Clone))
}

func TestFatalOnConsoleHidesKnownSecrets(t *testing.T) {
	cluster := state.View(state.Paths(t.TempDir()), state.New())
	password := cluster.Current().Password()
	serial := filepath.Join(t.TempDir(), "serial.log")
	if err := errors.Join(os.MkdirAll(filepath.Dir(password), 0o700), os.WriteFile(password, []byte("swordfish"), 0o600),
		os.WriteFile(serial, []byte(strings.Replace(failure, "found", "found: swordfish", 1)), 0o600)); err != nil {
		t.Fatal(err)
	}
	observer := Observer{State: cluster, consoles: map[string]*console{"control0": {path: serial}}}
	if findings := fmt.Sprintf("%#v", observer.FatalOnConsole("control0")); strings.Contains(findings, "swordfish") || !strings.Contains(findings, "found: [redacted]") {
		t.Errorf("the findings are %s", findings)
	}
}

func TestConsoleUsesOnlyTheCurrentBoot(t *testing.T) {
	c := console{path: filepath.Join(t.TempDir(), "serial.log")}
	started := time.Now().Add(-time.Hour)
	powered := true
	for _, step := range []struct {
		name, printed string
		do            func()
		want          bool
	}{
		{"half a line", failure[:30], func() {}, false},
		{"the rest of the line", failure[30:], func() {}, true},
		{"nothing new", "", func() {}, true},
		{"upikit starts it again", "firmware\n", func() { started = started.Add(time.Minute) }, false},
		{"it fails again", failure, func() {}, true},
		{"someone stops it", "", func() { powered = false }, false},
		{"someone starts it", "firmware\n", func() { powered = true }, false},
		{"the log is rotated", failure, func() { _ = os.Rename(c.path, c.path+".0") }, true},
		{"another command, after a start", "", func() {
			c = console{path: c.path}
			started = time.Now().Add(time.Minute)
		}, false},
	} {
		step.do()
		file, err := os.OpenFile(c.path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
		if err != nil {
			t.Fatal(err)
		}
		_, _ = file.WriteString(step.printed)
		_ = file.Close()
		if log, err := c.read(state.Boot{At: started}, powered); err != nil || hasErrors(log) != step.want {
			t.Errorf("%s: has errors: %t, %v", step.name, hasErrors(log), err)
		}
	}
}

func TestConsoleSkipsTheLinesBeforeAResume(t *testing.T) {
	resumed := state.Boot{At: time.Now().Add(-time.Hour), ConsoleOffset: int64(len(failure)) + 1}
	for printed, want := range map[string]bool{
		failure + "\ndevice veth0 entered promiscuous mode\n": false,
		failure + "\n" + failure:                              true,
		// This log was rotated after the resume.
		failure: true,
	} {
		c := console{path: filepath.Join(t.TempDir(), "serial.log")}
		if err := os.WriteFile(c.path, []byte(printed), 0o600); err != nil {
			t.Fatal(err)
		}
		if log, err := c.read(resumed, true); err != nil || hasErrors(log) != want {
			t.Errorf("%q: has errors: %t, %v", printed, hasErrors(log), err)
		}
	}
}

func TestJournalAgeUsesTheNodeClock(t *testing.T) {
	now := time.Unix(1768039200, 0)
	for clock, want := range map[string]bool{"2026-01-10 07:00:30": true, "2026-01-10 07:10:00": false, "2026-01-11 07:00:30": false} {
		seen := parseJournal(fmt.Sprintf("2026-01-10T07:00:00+0000 b podman[9]: manifest unknown\n%s\n%s\n%[1]s\n%[2]s\n%d\n", clock, partSeparator, now.Unix()-3*3600), journalSource{Node: report.Node{Role: report.RoleBootstrap}}, now)
		if seen.err != nil || len(seen.logs) != 2 || seen.skew != -3*time.Hour || hasErrors(seen.logs[0]) != want {
			t.Errorf("at %s: %+v", clock, seen)
		}
	}
	if parseJournal("sudo: not found\n", journalSource{Node: report.Node{Role: report.RoleBootstrap}}, now).err == nil {
		t.Error("output without the time was accepted")
	}
}
