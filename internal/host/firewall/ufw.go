package firewall

import (
	"encoding/hex"
	"errors"
	"io/fs"
	"net/netip"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

func ufwInstalled() bool {
	_, err := exec.LookPath("ufw")
	return err == nil
}

func ufwEnabled() bool {
	config, _ := os.ReadFile("/etc/ufw/ufw.conf")
	return ufwInstalled() && regexp.MustCompile(`(?mi)^ENABLED=["']?yes`).Match(config)
}

// ufwChanges returns the changes for ufw. It reads ufw's rules file, because the output of the ufw command may be
// translated.
func (o Owner) ufwChanges(wanted []Rule) ([]Change, error) {
	stored, err := os.ReadFile("/etc/ufw/user.rules")
	if err != nil && !errors.Is(err, fs.ErrNotExist) && len(wanted) > 0 {
		return nil, err
	}
	if !ufwInstalled() {
		return nil, nil
	}
	return o.ufwChangesTo(string(stored), wanted), nil
}

// ufwChangesTo compares the content of ufw's rules file with the wanted rules. It adds no rule for a port that
// already has an allow or deny rule from the user, because ufw would overwrite that rule.
func (o Owner) ufwChangesTo(stored string, wanted []Rule) (changes []Change) {
	ruleArgs := func(r Rule) []string {
		return []string{"allow", "proto", r.Protocol, "to", r.To.Addr().String(), "port", strconv.Itoa(int(r.To.Port())), "comment", o.marker()}
	}
	var present []Rule
	tuple := regexp.MustCompile(`(?m)^### tuple ### [\w-]+ (tcp|udp) (\d+) (\S+) any 0\.0\.0\.0/0 in( comment=\w+)?$`)
	for _, found := range tuple.FindAllStringSubmatch(stored, -1) {
		to, _ := netip.ParseAddrPort(found[3] + ":" + found[2])
		rule := Rule{To: to, Protocol: found[1]}
		present = append(present, rule)
		if strings.TrimPrefix(found[4], " comment=") == hex.EncodeToString([]byte(o.marker())) && !slices.Contains(wanted, rule) {
			changes = append(changes, Change{Rule: rule, command: append([]string{"ufw", "delete"}, ruleArgs(rule)...)})
		}
	}
	for _, rule := range wanted {
		if !slices.Contains(present, rule) {
			changes = append(changes, Change{Rule: rule, Open: true, command: append([]string{"ufw"}, ruleArgs(rule)...)})
		}
	}
	return changes
}
