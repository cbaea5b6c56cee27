package firewall

import (
	"context"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

func firewalldRunning(ctx context.Context) bool {
	_, err := run(ctx, "firewall-cmd", "--state")
	return err == nil
}

func zoneOf(ctx context.Context, device string) (string, error) {
	if zone, err := run(ctx, "firewall-cmd", "--get-zone-of-interface="+device); err == nil {
		return zone, nil
	}
	return run(ctx, "firewall-cmd", "--get-default-zone")
}

// richRule returns the firewalld rich rule for r. A rich rule cannot have a comment, so the marker is stored as
// the prefix of a log message that is limited to one per hour. A firewalld service could have a name, but adding
// one requires a reload, which drops the user's runtime settings.
func (o Owner) richRule(r Rule) string {
	return fmt.Sprintf(`rule family="ipv4" destination address="%s" port port="%d" protocol="%s" log prefix="%s" level="debug" limit value="1/h" accept`,
		r.To.Addr(), r.To.Port(), r.Protocol, o.marker())
}

// inZoneFiles reports whether a zone file contains the owner's marker. It avoids a slow query to firewalld for a
// cluster that has no rules.
func (o Owner) inZoneFiles() bool {
	paths, _ := filepath.Glob("/etc/firewalld/zones/*.xml")
	return slices.ContainsFunc(paths, func(path string) bool {
		data, _ := os.ReadFile(path)
		return strings.Contains(string(data), `"`+o.marker()+`"`)
	})
}

// firewalldChanges returns the changes for firewalld. Rules are added to the permanent configuration first and
// removed from it last, so that every active rule is also in the zone files.
func (o Owner) firewalldChanges(ctx context.Context, wanted []Rule) ([]Change, error) {
	if _, err := exec.LookPath("firewall-cmd"); len(wanted) == 0 && (err != nil || !o.inZoneFiles()) {
		return nil, nil //nolint:nilerr // If firewalld is not installed, it has no rules to remove.
	}
	configs := [][]string{{"firewall-cmd", "--permanent"}, {"firewall-cmd"}}
	if len(wanted) == 0 && !firewalldRunning(ctx) {
		configs = [][]string{{"firewall-offline-cmd"}}
	}
	var closing, opening []Change
	for _, config := range configs {
		listing, err := run(ctx, append(slices.Clone(config), "--list-all-zones")...)
		if err != nil {
			return nil, err
		}
		have := o.ownRules(listing)
		change := func(r Rule, open bool, option string) Change {
			return Change{r, open, append(slices.Clone(config), "--zone="+r.Zone), option + o.richRule(r)}
		}
		for _, rule := range have {
			if !slices.Contains(wanted, rule) {
				closing = slices.Insert(closing, 0, change(rule, false, "--remove-rich-rule="))
			}
		}
		for _, rule := range wanted {
			if !slices.Contains(have, rule) {
				opening = append(opening, change(rule, true, "--add-rich-rule="))
			}
		}
	}
	return append(closing, opening...), nil
}

// ownRules finds the owner's rules in the output of --list-all-zones.
func (o Owner) ownRules(listing string) (rules []Rule) {
	pattern := regexp.MustCompile(`destination address="(.*?)" port port="(\d+)" protocol="(\w+)"`)
	zone := ""
	for line := range strings.Lines(listing) {
		if words := strings.Fields(line); len(words) > 0 && strings.HasPrefix(line, words[0]) {
			zone = words[0]
		} else if found := pattern.FindStringSubmatch(line); found != nil {
			to, _ := netip.ParseAddrPort(found[1] + ":" + found[2])
			if rule := (Rule{zone, to, found[3]}); strings.TrimSpace(line) == o.richRule(rule) {
				rules = append(rules, rule)
			}
		}
	}
	return rules
}
