// Package firewall opens individual ports of one address in firewalld and ufw. Each rule contains its cluster's
// marker, so it can be found without saved state, and other rules are never removed.
package firewall

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os/exec"
	"slices"
	"strings"

	"github.com/upikit/upikit/internal/layout"
	"github.com/upikit/upikit/report"
)

// Rule lets anyone reach one port.
type Rule struct {
	// Zone is the firewalld zone, or "" for a ufw rule.
	Zone     string
	To       netip.AddrPort
	Protocol string
}

func (r Rule) String() string {
	if r.Zone == "" {
		return fmt.Sprintf("%s/%s in ufw", r.To, r.Protocol)
	}
	return fmt.Sprintf("%s/%s in firewalld's zone %s", r.To, r.Protocol, r.Zone)
}

// Change is a rule to add or to remove.
type Change struct {
	Rule
	Open bool
	// command applies the change. Consecutive changes with the same command are applied in one run, with all their
	// options.
	command []string
	option  string
}

// Owner is a cluster's id.
type Owner string

func (o Owner) marker() string { return "upikit-" + string(o) }

// Wanted returns the rules that the active firewalls need for the exposed ports. device is the interface that has
// the exposed address.
func Wanted(ctx context.Context, device string, expose report.Expose) ([]Rule, error) {
	var zones []string
	if firewalldRunning(ctx) {
		zone, err := zoneOf(ctx, device)
		if err != nil {
			return nil, err
		}
		zones = append(zones, zone)
	}
	if ufwEnabled() {
		zones = append(zones, "")
	}
	var rules []Rule
	for _, zone := range zones {
		for _, port := range expose.Ports {
			to := netip.AddrPortFrom(expose.Address, uint16(port))
			rules = append(rules, Rule{zone, to, "tcp"})
			if port == layout.PortDNS {
				rules = append(rules, Rule{zone, to, "udp"})
			}
		}
	}
	return rules, nil
}

// Changes returns, in order, the changes after which the owner has exactly the wanted rules. It does not apply
// them.
func (o Owner) Changes(ctx context.Context, wanted []Rule) ([]Change, error) {
	forFirewalld := slices.DeleteFunc(slices.Clone(wanted), func(r Rule) bool { return r.Zone == "" })
	forUFW := slices.DeleteFunc(slices.Clone(wanted), func(r Rule) bool { return r.Zone != "" })
	first, firstErr := o.firewalldChanges(ctx, forFirewalld)
	second, secondErr := o.ufwChanges(forUFW)
	return append(first, second...), errors.Join(firstErr, secondErr)
}

// Apply makes the changes.
func Apply(ctx context.Context, changes []Change) error {
	for len(changes) > 0 {
		command := changes[0].command
		argv := slices.Clone(command)
		for ; len(changes) > 0 && slices.Equal(changes[0].command, command); changes = changes[1:] {
			if changes[0].option != "" {
				argv = append(argv, changes[0].option)
			}
		}
		if _, err := run(ctx, argv...); err != nil {
			return err
		}
	}
	return nil
}

func run(ctx context.Context, argv ...string) (string, error) {
	var stderr strings.Builder
	command := exec.CommandContext(ctx, argv[0], argv[1:]...)
	command.Stderr = &stderr
	out, err := command.Output()
	if err != nil {
		return "", report.Errorf(report.KindHost, "%s failed: %w: %s", strings.Join(argv, " "), err, strings.TrimSpace(stderr.String()+string(out))).
			WithRemedy("Fix the firewall error, then run the command again.")
	}
	return strings.TrimSpace(string(out)), nil
}
