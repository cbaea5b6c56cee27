package doctor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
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
		path := findProgram(name)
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
		return nil, notApplicable("iptables is not installed")
	}
	return found, nil
}

func (r ruleset) has(pattern string) bool {
	return regexp.MustCompile(`(?m)^` + pattern + `$`).MatchString(r.rules)
}

func judgeForwarding(s Subject, rulesets []ruleset) verdict {
	for _, set := range rulesets {
		// libvirt's rules outrank a policy only from within the same table. Those of its nftables backend do not.
		if set.has(`-A LIBVIRT_FWO .*-j ACCEPT`) {
			continue
		}
		dropsTraffic := set.has(`-P FORWARD DROP`) && !set.has(`-A \S+ -i upk\+ -j ACCEPT`)
		dropsDHCP := s.Record.Plan.NeedsImage() && set.has(`-P INPUT DROP`) && !set.has(`-A \S+ -i upk\+ .*--dport 67 .*-j ACCEPT`)
		allowDHCP := "sudo " + set.program + " -I INPUT -i upk+ -p udp --dport 67 -j ACCEPT"
		who, chain := "the firewall", "FORWARD"
		lasting := `From libvirt 10.4, firewall_backend = "iptables" in /etc/libvirt/network.conf and a restart of libvirt mend it for good.`
		if set.has(`-N DOCKER`) && !dropsDHCP {
			who, lasting = "Docker", `From Docker 28, "ip-forward-no-drop": true in /etc/docker/daemon.json mends it for good.`
		}
		if set.has(`-N DOCKER-USER`) {
			chain = "DOCKER-USER"
		}
		allowTraffic := fmt.Sprintf("sudo %[1]s -I %[2]s -i upk+ -j ACCEPT && sudo %[1]s -I %[2]s -o upk+ -m conntrack --ctstate RELATED,ESTABLISHED -j ACCEPT", set.program, chain)
		const cure = "Run `%s`, which lasts until a reboot. %s"
		switch {
		case dropsTraffic && dropsDHCP:
			return warned("%s has set the INPUT and FORWARD policies to DROP, which can leave the nodes without an address or the internet", who).
				withRemedy(cure, allowDHCP+" && "+allowTraffic, lasting)
		case dropsTraffic:
			return warned("%s has set the FORWARD policy to DROP, which can cut the nodes off from the internet", who).withRemedy(cure, allowTraffic, lasting)
		case dropsDHCP:
			return warned("%s has set the INPUT policy to DROP, which can leave the nodes without an address", who).withRemedy(cure, allowDHCP, lasting)
		}
	}
	return passed("no FORWARD policy drops the nodes' traffic")
}
