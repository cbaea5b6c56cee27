package resolver

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/upikit/upikit/internal/host/hostfile"
)

const callTimeout = 30 * time.Second

// resolved routes the cluster's domain to the services, as a setting of the bridge. That goes with
// the bridge, so a file in the serve directory asks for it to be made again on each new one.
type resolved struct{ Cluster }

func (r resolved) request() string { return filepath.Join(r.Dir, "use-resolved") }

func (r resolved) Place() string { return "systemd-resolved's link " + r.Bridge }

func (r resolved) Change() string {
	return fmt.Sprintf("have systemd-resolved ask %s for %s, on the cluster's bridge", r.Plan.Services, r.Plan.Domain)
}

func (r resolved) Present() bool {
	_, err := os.Stat(r.request())
	return err == nil
}

func (r resolved) Current(ctx context.Context) bool {
	// Without root the request cannot be seen, but its effect can.
	if _, err := os.Stat(r.request()); errors.Is(err, fs.ErrNotExist) {
		return false
	}
	servers, _ := resolvectl(ctx, "dns", r.Bridge)
	domains, _ := resolvectl(ctx, "domain", r.Bridge)
	return strings.HasSuffix(servers, " "+r.Plan.Services.String()) && strings.HasSuffix(domains, " ~"+r.Plan.Domain)
}

func (r resolved) Apply(ctx context.Context) error {
	if err := os.WriteFile(r.request(), nil, 0o600); err != nil {
		return err
	}
	return r.configure(ctx)
}

// configure names the server last: with no routing domain yet it would get every query.
// The routing domain also lifts resolved's ban on unicast DNS under .local.
func (r resolved) configure(ctx context.Context) error {
	if _, err := resolvectl(ctx, "domain", r.Bridge, "~"+r.Plan.Domain); err != nil {
		return err
	}
	// The zone is unsigned and plain, whatever the host asks of other servers.
	// An older resolvectl lacks some of these, and then its default is the same.
	for _, setting := range []string{"default-route", "dnssec", "dnsovertls"} {
		_, _ = resolvectl(ctx, setting, r.Bridge, "no")
	}
	_, err := resolvectl(ctx, "dns", r.Bridge, r.Plan.Services.String())
	return err
}

func (r resolved) Remove(ctx context.Context) error {
	if !r.Present() {
		return nil
	}
	if _, err := net.InterfaceByName(r.Bridge); err == nil && resolvedAnswers(ctx) {
		if _, err := resolvectl(ctx, "revert", r.Bridge); err != nil {
			return err
		}
	}
	return hostfile.Delete(r.request())
}

// Restore gives a new bridge the settings that the cluster's last one had, if any.
func (c Cluster) Restore(ctx context.Context) (err error) {
	r := resolved{c}
	// resolved may not have heard of the bridge yet.
	for attempt := 0; attempt < 5 && ctx.Err() == nil && r.Present(); attempt++ {
		time.Sleep(time.Duration(attempt) * 100 * time.Millisecond)
		if err = r.configure(ctx); err == nil {
			break
		}
	}
	return err
}

func resolvedAnswers(ctx context.Context) bool {
	_, err := resolvectl(ctx, "dns")
	return err == nil
}

// resolvectl, unlike resolved's bus interface, also serves a link that systemd-networkd has claimed.
func resolvectl(ctx context.Context, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	out, err := exec.CommandContext(ctx, "resolvectl", args...).CombinedOutput()
	text := strings.Join(strings.Fields(string(out)), " ")
	if err != nil {
		return "", fmt.Errorf("resolvectl %s: %w: %s", strings.Join(args, " "), err, text)
	}
	return text, nil
}
