// Package nodeclock brings nodes that were resumed from saved memory to the current time.
//
// Such a node wakes up at the time of the save. chrony steps its clock only in some configurations, and not in the
// default one of a node that was installed from a live system.
package nodeclock

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"
	"time"

	"github.com/upikit/upikit/internal/diagnose/remote"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/internal/steps/stepid"
	"github.com/upikit/upikit/internal/warning"
)

const (
	// timeLimit is how long a node may take to set its clock, or to restart its kubelet.
	timeLimit     = time.Minute
	retryInterval = 250 * time.Millisecond
)

// Node is a running node.
type Node struct {
	Name  string
	Guest Guest
}

// CatchUp sets the clocks of nodes that stood still since the given time, and restarts the kubelets that would renew a
// certificate too late. A node that fails causes only a warning. The error is that of ctx.
func CatchUp(ctx context.Context, nodes []Node, stopped time.Time, reporter engine.Reporter) error {
	certificates := make([][]*x509.Certificate, len(nodes))
	var clocks sync.WaitGroup
	for i, node := range nodes {
		clocks.Go(func() {
			var err error
			certificates[i], err = setClock(ctx, node.Guest)
			if err != nil && ctx.Err() == nil {
				behind := time.Since(stopped).Round(time.Second)
				reporter.Warn(warning.ClockNotSet, fmt.Sprintf("could not set the clock of %s, which may be %s behind: %v", node.Name, behind, err), restartRemedy(node))
			}
		})
	}
	// The restarts come after all the clocks, because a certificate gets its dates from the node that signs it.
	clocks.Wait()
	now := time.Now()
	late := func(certificate *x509.Certificate) bool { return renewsTooLate(certificate, stopped, now) }
	var restarts sync.WaitGroup
	for i, node := range nodes {
		if slices.ContainsFunc(certificates[i], late) {
			restarts.Go(func() { restartKubelet(ctx, node, reporter) })
		}
	}
	restarts.Wait()
	return ctx.Err()
}

// setClock tries again until the time limit, because a node that has just woken up may not respond at once.
func setClock(ctx context.Context, guest Guest) ([]*x509.Certificate, error) {
	ctx, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	for {
		certificates, err := guest.SetClock(ctx)
		if err == nil {
			return certificates, nil
		}
		if errors.Is(err, remote.ErrRefused) || errors.Is(err, fs.ErrNotExist) || errors.As(err, new(commandError)) {
			return nil, err
		}
		select {
		case <-ctx.Done():
			return nil, err
		case <-time.After(retryInterval):
		}
	}
}

// renewsTooLate reports whether a kubelet that stood still may let a certificate expire. A kubelet renews a certificate
// after 70% to 90% of its lifetime. It waits for that moment with a timer, which does not count the time that the node
// stood still, and which a change of the clock does not affect.
func renewsTooLate(certificate *x509.Certificate, stopped, now time.Time) bool {
	tenth := certificate.NotAfter.Sub(certificate.NotBefore) / 10
	// The second condition is for several short pauses that add up.
	return now.Sub(stopped) > tenth || now.Sub(certificate.NotBefore) > 7*tenth
}

func restartKubelet(ctx context.Context, node Node, reporter engine.Reporter) {
	limited, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	err := node.Guest.RestartKubelet(limited)
	if err == nil {
		reporter.Note(stepid.SetClocks, "restarted the kubelet on %s, so that it renews its certificates in time", node.Name)
	} else if ctx.Err() == nil {
		reporter.Warn(warning.KubeletNotRestarted,
			fmt.Sprintf("could not restart the kubelet on %s, so it may not renew its certificates in time: %v", node.Name, err), restartRemedy(node))
	}
}

func restartRemedy(node Node) string { return "Run `upikit node restart " + node.Name + "`." }
