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

// ruleset is the filter table, as listed by one of the iptables programs.
type ruleset struct{ program, rules string }

func gatherRules(ctx context.Context, _ Subject) ([]ruleset, error) {
	names := []string{"iptables"}
	// Listing the legacy table would create it, so list it only if it already exists.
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
			return nil, errors.New("requires root to list the firewall rules")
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
		// libvirt's rules override a DROP policy only if they are in the same table. The rules of its nftables backend are not.
		if set.has(`-A LIBVIRT_FWO .*-j ACCEPT`) {
			continue
		}
		dropsTraffic := set.has(`-P FORWARD DROP`) && !set.has(`-A \S+ -i upk\+ -j ACCEPT`)
		dropsDHCP := s.Record.Plan.NeedsImage() && set.has(`-P INPUT DROP`) && !set.has(`-A \S+ -i upk\+ .*--dport 67 .*-j ACCEPT`)
		allowDHCP := "sudo " + set.program + " -I INPUT -i upk+ -p udp --dport 67 -j ACCEPT"
		who := "the firewall"
		chain := "FORWARD"
		permanentFix := `For a permanent fix with libvirt 10.4 or later, set firewall_backend = "iptables" in /etc/libvirt/network.conf and restart libvirt.`
		if set.has(`-N DOCKER`) && !dropsDHCP {
			who = "Docker"
			permanentFix = `For a permanent fix with Docker 28 or later, set "ip-forward-no-drop": true in /etc/docker/daemon.json.`
		}
		if set.has(`-N DOCKER-USER`) {
			chain = "DOCKER-USER"
		}
		allowTraffic := fmt.Sprintf("sudo %[1]s -I %[2]s -i upk+ -j ACCEPT && "+
			"sudo %[1]s -I %[2]s -o upk+ -m conntrack --ctstate RELATED,ESTABLISHED -j ACCEPT", set.program, chain)
		const remedy = "Run `%s` to fix this until the next reboot. %s"
		switch {
		case dropsTraffic && dropsDHCP:
			return warned("%s has set the INPUT and FORWARD policies to DROP, which can leave the nodes without an IP address or internet access", who).
				withRemedy(remedy, allowDHCP+" && "+allowTraffic, permanentFix)
		case dropsTraffic:
			return warned("%s has set the FORWARD policy to DROP, which can block the nodes' internet access", who).withRemedy(remedy, allowTraffic, permanentFix)
		case dropsDHCP:
			return warned("%s has set the INPUT policy to DROP, which can leave the nodes without an IP address", who).withRemedy(remedy, allowDHCP, permanentFix)
		}
	}
	return passed("no FORWARD policy drops the nodes' traffic")
}
