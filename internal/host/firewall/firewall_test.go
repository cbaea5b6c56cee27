package firewall

import (
	"encoding/hex"
	"fmt"
	"net/netip"
	"slices"
	"testing"
)

func rule(zone string, port uint16) Rule {
	return Rule{zone, netip.AddrPortFrom(netip.MustParseAddr("192.0.2.1"), port), "tcp"}
}

func TestUFWKeepsOtherRules(t *testing.T) {
	tuple := func(action string, port int, comment string) string {
		return fmt.Sprintf("### tuple ### %s tcp %d 192.0.2.1 any 0.0.0.0/0 in comment=%s\n", action, port, hex.EncodeToString([]byte(comment)))
	}
	stored := tuple("allow", 8080, "upikit-aa") + tuple("allow", 53, "upikit-aabb") + tuple("deny", 443, "mine")
	var got []string
	for _, change := range Owner("aa").ufwChangesTo(stored, []Rule{rule("", 443), rule("", 6443)}) {
		got = append(got, fmt.Sprint(change.Open, change.To.Port()))
	}
	if want := []string{"false 8080", "true 6443"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestFirewalldRulesAreFoundByTheirOwnerMarker(t *testing.T) {
	listing := "home (active)\n  rich rules: \n\t" + Owner("aa").richRule(rule("", 80)) + "\n\npublic\n  rich rules: \n\t" + Owner("aabb").richRule(rule("", 443)) + "\n"
	if got := Owner("aa").ownRules(listing); !slices.Equal(got, []Rule{rule("home", 80)}) {
		t.Errorf("got %v", got)
	}
}
