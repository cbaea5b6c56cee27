package yamldoc

import (
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/upikit/upikit/internal/text/placeholder"
	"github.com/upikit/upikit/internal/warning"
)

// Text returns a scalar as it was written, so that 007, 4.10 and no remain strings. It rejects a template placeholder.
func (v Value) Text() (string, bool) {
	text, ok := v.Verbatim()
	if !ok || v.RefusePlaceholder() {
		return "", false
	}
	return strings.TrimSpace(text), true
}

// Verbatim is like Text, but keeps white space and allows text that looks like a placeholder, such as a password.
func (v Value) Verbatim() (string, bool) {
	if !v.Present() {
		return "", false
	}
	if v.node.Kind != yaml.ScalarNode {
		v.Errorf("Write a single value on the same line as the key.", "expected a single value, not a list or a map")
		return "", false
	}
	return v.node.Value, true
}

// RefusePlaceholder records an error if the value has a template's placeholder, and reports whether it did.
// $HOME at the start of a path is not one, because Resolve expands it.
func (v Value) RefusePlaceholder() bool {
	if !v.Present() {
		return false
	}
	text := strings.TrimSpace(v.node.Value)
	if rest, _ := cutHome(text); !placeholder.In(rest) {
		return false
	}
	v.Errorf(placeholder.Remedy, "%s", placeholder.Message(text))
	return true
}

// Int returns a decimal number from minimum to maximum. The number may be quoted.
func (v Value) Int(minimum, maximum int) (int, bool) {
	text, ok := v.Text()
	if !ok {
		return 0, false
	}
	n, err := strconv.Atoi(strings.TrimSuffix(text, ".0"))
	if err != nil || n < minimum || n > maximum {
		v.Errorf("Use a number in that range.", "%s is not a whole number from %d to %d", Quote(text), minimum, maximum)
		return 0, false
	}
	return n, true
}

// Bool returns true or false in any of YAML's spellings, quoted or not.
func (v Value) Bool() (value, ok bool) {
	text, ok := v.Text()
	if !ok {
		return false, false
	}
	value, ok = parseBool(text)
	if !ok {
		v.Errorf("Use true or false.", "%s is neither true nor false", Quote(text))
	}
	return value, ok
}

func parseBool(text string) (value, ok bool) {
	switch strings.ToLower(text) {
	case "true", "yes", "y", "on":
		return true, true
	case "false", "no", "n", "off":
		return false, true
	}
	return false, false
}

// OneOf returns the choice that matches the value, ignoring case.
func (v Value) OneOf(choices ...string) (string, bool) {
	text, ok := v.Text()
	if !ok {
		return "", false
	}
	i := slices.IndexFunc(choices, func(choice string) bool { return strings.EqualFold(choice, text) })
	if i < 0 {
		v.Errorf("Use "+strings.Join(choices, " or ")+".", "%s is not a supported value", Quote(text))
		return "", false
	}
	v.Repaired(text, choices[i])
	return choices[i], true
}

// Repaired warns if a value is read as something other than what was written.
func (v Value) Repaired(written, read string) {
	if written != read {
		v.Warnf(warning.RepairedInput, "Change it to "+Quote(read)+".", "%s is read as %s", Quote(written), Quote(read))
	}
}

// Address returns an IPv4 address.
func (v Value) Address() (netip.Addr, bool) {
	text, ok := v.Text()
	if !ok {
		return netip.Addr{}, false
	}
	address, err := netip.ParseAddr(text)
	if err != nil || !address.Is4() {
		v.Errorf("Use an address such as 192.168.100.50, without a prefix length.", "%s is not an IPv4 address", Quote(text))
		return netip.Addr{}, false
	}
	return address, true
}

// IsIPv6Network reports whether the value is an IPv6 network in CIDR notation. It records no finding.
func (v Value) IsIPv6Network() bool {
	if !v.Present() {
		return false
	}
	network, err := netip.ParsePrefix(strings.TrimSpace(v.node.Value))
	return err == nil && network.Addr().Is6()
}

// network returns an IPv4 network in CIDR notation.
func (v Value) network() (netip.Prefix, bool) {
	text, ok := v.Text()
	if !ok {
		return netip.Prefix{}, false
	}
	network, err := netip.ParsePrefix(strings.ReplaceAll(text, " ", ""))
	switch {
	case err != nil:
		v.Errorf("Use an address and a prefix length, such as 192.168.100.0/24.", "%s is not a network in CIDR notation", Quote(text))
	case !network.Addr().Is4():
		v.Errorf("Use IPv4 networks only.", "%s is an IPv6 network, but upikit only supports IPv4", network)
	case network != network.Masked():
		v.Errorf("Change it to "+network.Masked().String()+".", "%s has host bits set", network)
	default:
		return network, true
	}
	return netip.Prefix{}, false
}
