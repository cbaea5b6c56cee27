package nodeclock

import (
	"bufio"
	"context"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/upikit/upikit/internal/diagnose/remote"
)

// Guest is the operating system of a running node.
type Guest interface {
	// SetClock sets the clock to this host's time, and returns the kubelet's certificates.
	SetClock(ctx context.Context) ([]*x509.Certificate, error)
	RestartKubelet(ctx context.Context) error
}

// setClockCommand prints the node's time, and then reads the time to set. The time is not a part of the command, because
// it would be out of date after the login. The kubelet's files also contain its keys, which must stay on the node.
const setClockCommand = `sudo -n sh -c 'date +%s; read -r now || exit; [ -z "$now" ] || date -u -s "@$now" >/dev/null || exit; ` +
	`sed -n "/BEGIN CERTIFICATE/,/END CERTIFICATE/p" /var/lib/kubelet/pki/kubelet-*-current.pem; true'`

// outputLimit is far more than the size of a kubelet's certificates.
const outputLimit = 1 << 20

// Shell runs commands on a node. [remote.Node] documents the method.
type Shell interface {
	Run(ctx context.Context, shell remote.Shell) (status int, err error)
}

// OverSSH reaches a guest through its shell. libvirt could set the clock only through a guest agent, for which the
// nodes have no channel.
type OverSSH struct{ Shell Shell }

// SetClock implements [Guest].
func (g OverSSH) SetClock(ctx context.Context) ([]*x509.Certificate, error) {
	stdin, answers, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer stdin.Close()
	output, stdout := io.Pipe()
	var session errgroup.Group
	session.Go(func() error {
		defer stdout.Close()
		return g.run(ctx, "date", remote.Shell{Command: setClockCommand, In: stdin, Out: stdout, Err: io.Discard})
	})
	lines := bufio.NewReader(io.LimitReader(output, outputLimit))
	if seconds, found := readNumber(lines); found {
		// A failed write ends the command, which reports the failure.
		_, _ = fmt.Fprintln(answers, timeToSet(time.Unix(seconds, 0)))
	}
	answers.Close()
	rest, _ := io.ReadAll(lines) // The pipe never fails.
	output.Close()
	return parseCertificates(rest), session.Wait()
}

// readNumber returns the first line that is a number. It skips the others, which a user's shell profile may print.
func readNumber(lines *bufio.Reader) (int64, bool) {
	for {
		line, err := lines.ReadString('\n')
		if err != nil {
			return 0, false
		}
		if number, err := strconv.ParseInt(strings.TrimSpace(line), 10, 64); err == nil {
			return number, true
		}
	}
}

// timeToSet returns this host's time in seconds, or "" if the node's clock shows the same second, for example because
// chrony has already corrected it. It returns at the beginning of a second, so that the value is exact, and so that the
// nodes that have logged in by then change their clocks together.
func timeToSet(shown time.Time) string {
	now := time.Now()
	if shown.Unix() == now.Unix() {
		return ""
	}
	next := now.Truncate(time.Second).Add(time.Second)
	time.Sleep(time.Until(next))
	return strconv.FormatInt(next.Unix(), 10)
}

// parseCertificates returns the certificates in PEM data, and skips anything else.
func parseCertificates(data []byte) []*x509.Certificate {
	var certificates []*x509.Certificate
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		if certificate, err := x509.ParseCertificate(block.Bytes); err == nil {
			certificates = append(certificates, certificate)
		}
	}
	return certificates
}

// RestartKubelet implements [Guest]. The node's pods keep running.
func (g OverSSH) RestartKubelet(ctx context.Context) error {
	stdin, err := os.Open(os.DevNull)
	if err != nil {
		return err
	}
	defer stdin.Close()
	return g.run(ctx, "systemctl", remote.Shell{Command: "sudo -n systemctl restart kubelet", In: stdin, Out: io.Discard, Err: io.Discard})
}

// commandError is the failure of a command that did run, so another attempt is of no use.
type commandError struct {
	program string
	status  int
}

func (e commandError) Error() string {
	return fmt.Sprintf("`sudo %s` exited with status %d", e.program, e.status)
}

func (g OverSSH) run(ctx context.Context, program string, shell remote.Shell) error {
	status, err := g.Shell.Run(ctx, shell)
	if err == nil && status != 0 {
		return commandError{program, status}
	}
	return err
}
