package nodeclock

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/upikit/upikit/internal/diagnose/remote"
	"github.com/upikit/upikit/report"
)

const day = 24 * time.Hour

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func issued(age, lifetime time.Duration) *x509.Certificate {
	notBefore := time.Now().Add(-age)
	return &x509.Certificate{NotBefore: notBefore, NotAfter: notBefore.Add(lifetime)}
}

func TestWhenAKubeletRenewsTooLate(t *testing.T) {
	for _, c := range []struct {
		name                  string
		age, lifetime, paused time.Duration
		want                  bool
	}{
		{"a short pause", 5 * day, 30 * day, time.Hour, false},
		{"just under a tenth of the lifetime", 5 * day, 30 * day, 71 * time.Hour, false},
		{"just over a tenth of the lifetime", 5 * day, 30 * day, 73 * time.Hour, true},
		{"a night on the first day", 10 * time.Hour, day, 9 * time.Hour, true},
		{"a short pause when the renewal is due", 22 * day, 30 * day, time.Hour, true},
		{"expired", 31 * day, 30 * day, 2 * day, true},
	} {
		if got := renewsTooLate(issued(c.age, c.lifetime), time.Now().Add(-c.paused), time.Now()); got != c.want {
			t.Errorf("%s: got %t", c.name, got)
		}
	}
}

// fakeGuest fails once with each of its errors, and then with lasting, if that is set.
type fakeGuest struct {
	errs                []error
	lasting, restartErr error
	certificate         *x509.Certificate
	set, restarted      time.Time
}

func (g *fakeGuest) SetClock(context.Context) ([]*x509.Certificate, error) {
	if len(g.errs) > 0 {
		err := g.errs[0]
		g.errs = g.errs[1:]
		return nil, err
	}
	if g.lasting != nil {
		return nil, g.lasting
	}
	g.set = time.Now()
	return []*x509.Certificate{g.certificate}, nil
}

func (g *fakeGuest) RestartKubelet(context.Context) error {
	g.restarted = time.Now()
	return g.restartErr
}

func TestAFailedNodeOnlyWarns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		expired := issued(2*day, day)
		slow := &fakeGuest{errs: []error{remote.ErrUnreachable, io.EOF}, certificate: issued(day, 365*day)}
		old := &fakeGuest{certificate: expired}
		refusing := &fakeGuest{errs: []error{remote.ErrRefused}, certificate: expired}
		nodes := []Node{
			{"slow", slow}, {"old", old}, {"refusing", refusing}, {"silent", &fakeGuest{lasting: remote.ErrUnreachable}},
			{"stuck", &fakeGuest{certificate: expired, restartErr: commandError{"systemctl", 1}}},
		}
		var mu sync.Mutex
		var warnings []string
		must(t, CatchUp(t.Context(), nodes, time.Now().Add(-day), func(event report.Event) {
			mu.Lock()
			defer mu.Unlock()
			if event.Finding != nil {
				warnings = append(warnings, event.Finding.ID+" "+event.Finding.Remedy)
			}
		}))
		want := []string{
			"clock-not-set Run `upikit node restart refusing`.", "clock-not-set Run `upikit node restart silent`.",
			"kubelet-not-restarted Run `upikit node restart stuck`.",
		}
		if !slices.Equal(warnings, want) {
			t.Errorf("the warnings are %q, want %q", warnings, want)
		}
		if slow.set.IsZero() || !slow.restarted.IsZero() || !refusing.set.IsZero() {
			t.Errorf("the slow node is %+v, and the refusing one is %+v", slow, refusing)
		}
		if old.restarted.Before(slow.set) {
			t.Errorf("a kubelet restarted at %s, and the last clock was set at %s", old.restarted, slow.set)
		}
	})
}

// localShell runs commands in a real shell. Its sudo changes no user, its date sets no clock, and its kubelet directory
// is dir.
type localShell struct{ dir string }

func newLocalShell(t *testing.T, setStatus string) localShell {
	dir := t.TempDir()
	for name, script := range map[string]string{
		"sudo": `shift; echo "a line from a profile"; exec "$@"`,
		"date": `[ "$1" = +%s ] && echo 1000 && exit; echo "$3" >"${0%/*}/set"; exit ` + setStatus,
	} {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+script+"\n"), 0o700))
	}
	return localShell{dir}
}

func (s localShell) Run(ctx context.Context, shell remote.Shell) (int, error) {
	output, err := os.Create(filepath.Join(s.dir, "output"))
	if err != nil {
		return 0, err
	}
	defer output.Close()
	command := exec.CommandContext(ctx, "sh", "-c", strings.ReplaceAll(shell.Command, "/var/lib/kubelet/pki", s.dir))
	command.Env = []string{"PATH=" + s.dir + ":/usr/bin:/bin"}
	command.Stdin = shell.In
	command.Stdout = io.MultiWriter(shell.Out, output)
	if err := command.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		return 0, err
	}
	return command.ProcessState.ExitCode(), nil
}

func TestTheCommandSetsTheTimeAndKeepsTheKeyOnTheNode(t *testing.T) {
	shell := newLocalShell(t, "0")
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := issued(0, day)
	der, err := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	must(t, err)
	file := slices.Concat(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: []byte("secret")}))
	must(t, os.WriteFile(filepath.Join(shell.dir, "kubelet-client-current.pem"), file, 0o600))

	before := time.Now().Unix()
	certificates, err := OverSSH{shell}.SetClock(t.Context())
	must(t, err)
	if len(certificates) != 1 || certificates[0].NotAfter.Unix() != template.NotAfter.Unix() {
		t.Errorf("got %d certificates, or the wrong one", len(certificates))
	}
	set, err := os.ReadFile(filepath.Join(shell.dir, "set"))
	must(t, err)
	if seconds, _ := strconv.ParseInt(strings.Trim(string(set), "@\n"), 10, 64); seconds < before || seconds > time.Now().Unix() {
		t.Errorf("the clock was set to %q at %d", set, before)
	}
	output, err := os.ReadFile(filepath.Join(shell.dir, "output"))
	must(t, err)
	if strings.Contains(string(output), "PRIVATE KEY") {
		t.Error("the node sent the kubelet's key")
	}
}

func TestAFailureOfDateIsReported(t *testing.T) {
	_, err := OverSSH{newLocalShell(t, "3")}.SetClock(t.Context())
	if !errors.Is(err, commandError{"date", 3}) {
		t.Errorf("got %v", err)
	}
}

func TestACorrectClockIsLeftAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		if got := timeToSet(time.Now()); got != "" {
			t.Errorf("got %q", got)
		}
	})
}
