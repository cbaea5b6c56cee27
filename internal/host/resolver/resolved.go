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

// resolved configures systemd-resolved to send queries for the cluster's domain to the services. The setting
// belongs to the bridge and is lost with it, so a flag file in the serve directory records that it must be applied
// to each new bridge.
type resolved struct{ Cluster }

func (r resolved) flagFile() string { return filepath.Join(r.Dir, "use-resolved") }

// Location is stored in state.json and compared later, so its text must not change.
func (r resolved) Location() string { return "systemd-resolved's link " + r.Bridge }

func (r resolved) Description() string {
	return fmt.Sprintf("configure systemd-resolved to forward DNS queries for %s to %s (on the cluster's bridge)", r.Plan.Domain, r.Plan.Services)
}

func (r resolved) Present() bool {
	_, err := os.Stat(r.flagFile())
	return err == nil
}

func (r resolved) Current(ctx context.Context) bool {
	// Without root the flag file is not accessible, but the settings can still be checked.
	if _, err := os.Stat(r.flagFile()); errors.Is(err, fs.ErrNotExist) {
		return false
	}
	servers, _ := resolvectl(ctx, "dns", r.Bridge)
	domains, _ := resolvectl(ctx, "domain", r.Bridge)
	return strings.HasSuffix(servers, " "+r.Plan.Services.String()) && strings.HasSuffix(domains, " ~"+r.Plan.Domain)
}

func (r resolved) Apply(ctx context.Context) error {
	if err := os.WriteFile(r.flagFile(), nil, 0o600); err != nil {
		return err
	}
	return r.configure(ctx)
}

// configure applies the settings to the bridge. It sets the server last, because a server without a routing domain
// would get every query. The routing domain also makes systemd-resolved allow unicast DNS under .local.
func (r resolved) configure(ctx context.Context) error {
	if _, err := resolvectl(ctx, "domain", r.Bridge, "~"+r.Plan.Domain); err != nil {
		return err
	}
	// The zone uses neither DNSSEC nor TLS, whatever the host requires of other servers. Errors are ignored: an
	// older resolvectl does not have all of these settings, and then defaults to "no".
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
	if _, err := net.InterfaceByName(r.Bridge); err == nil && resolvedResponds(ctx) {
		if _, err := resolvectl(ctx, "revert", r.Bridge); err != nil {
			return err
		}
	}
	return hostfile.Delete(r.flagFile())
}

// Restore applies the systemd-resolved settings to a new bridge, if the cluster's previous bridge had them.
func (c Cluster) Restore(ctx context.Context) (err error) {
	r := resolved{c}
	// Retry, because systemd-resolved may not know about the bridge yet.
	for attempt := 0; attempt < 5 && ctx.Err() == nil && r.Present(); attempt++ {
		time.Sleep(time.Duration(attempt) * 100 * time.Millisecond)
		err = r.configure(ctx)
		if err == nil {
			break
		}
	}
	return err
}

func resolvedResponds(ctx context.Context) bool {
	_, err := resolvectl(ctx, "dns")
	return err == nil
}

// resolvectl runs resolvectl and returns its output on one line. Unlike the D-Bus interface of systemd-resolved,
// the command also works for a link that systemd-networkd manages.
func resolvectl(ctx context.Context, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	out, err := exec.CommandContext(ctx, "resolvectl", args...).CombinedOutput()
	text := strings.Join(strings.Fields(string(out)), " ")
	if err != nil {
		return "", fmt.Errorf("resolvectl %s failed: %w: %s", strings.Join(args, " "), err, text)
	}
	return text, nil
}
