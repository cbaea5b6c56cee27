package doctor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
)

// ruleset is the filter table as one of the iptables programs lists it.
type ruleset struct{ program, rules string }

func gatherRules(ctx context.Context, _ Subject) ([]ruleset, error) {
	names := []string{"iptables"}
	// Listing the legacy table would create it, so it is listed only where it exists.
	if tables, _ := os.ReadFile("/proc/net/ip_tables_names"); strings.Contains(string(tables), "filter") {
		names = append(names, "iptables-legacy")
	}
	var found []ruleset
	for _, name := range names {
		path := program(name)
		if path == "" {
			continue
		}
		if os.Geteuid() != 0 {
			return nil, errors.New("needs root to list the firewall's rules")
		}
		rules, err := exec.CommandContext(ctx, path, "-w", "-S").Output()
		if err != nil {
			return nil, fmt.Errorf("%s -S: %w", name, err)
		}
		found = append(found, ruleset{name, string(rules)})
	}
	if len(found) == 0 {
		return nil, inapplicable("iptables is not installed")
	}
	return found, nil
}

func judgeForwarding(_ Subject, rulesets []ruleset) verdict {
	// libvirt's rules outrank the policy only from within the same table. Those of its nftables backend do not.
	accepted := regexp.MustCompile(`(?m)^-A (LIBVIRT_FWO .*|\S+ -i upk\+ )-j ACCEPT$`)
	for _, set := range rulesets {
		lines := strings.Split(set.rules, "\n")
		if !slices.Contains(lines, "-P FORWARD DROP") || accepted.MatchString(set.rules) {
			continue
		}
		who, chain, lasting := "the firewall", "FORWARD", ""
		if slices.Contains(lines, "-N DOCKER") {
			who, lasting = "Docker", ` From Docker 28, "ip-forward-no-drop": true in /etc/docker/daemon.json mends it for good.`
		}
		if slices.Contains(lines, "-N DOCKER-USER") {
			chain = "DOCKER-USER"
		}
		return risky("%s has set the FORWARD policy to DROP, which can cut the nodes off from the internet", who).
			cure("Run `sudo %[1]s -I %[2]s -i upk+ -j ACCEPT && sudo %[1]s -I %[2]s -o upk+ -m conntrack --ctstate RELATED,ESTABLISHED -j ACCEPT`, "+
				"which lasts until a reboot.%[3]s", set.program, chain, lasting)
	}
	return fine("no FORWARD policy drops the nodes' traffic")
}
