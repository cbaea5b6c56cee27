package main

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"strings"
)

// convert brings an older config up to date. A current key takes precedence over its older form.
func (c *config) convert() error {
	switch c.APIVersion {
	case "v1", "v1beta3", "v1beta4":
		c.APIVersion = "v1"
	case "":
		return errors.New("apiVersion: Required value: no version was provided")
	default:
		return fmt.Errorf("apiVersion: Invalid value: %q: cannot upconvert from version %s", c.APIVersion, c.APIVersion)
	}

	n := &c.Networking
	n.NetworkType = cmp.Or(n.NetworkType, n.Type)
	if strings.EqualFold(n.NetworkType, "OpenShiftSDN") {
		n.NetworkType = "OpenShiftSDN"
	}
	if len(n.MachineNetwork) == 0 && n.MachineCIDR != "" {
		n.MachineNetwork = []machineNetwork{{n.MachineCIDR}}
	}
	if len(n.ServiceNetwork) == 0 && n.ServiceCIDR != "" {
		n.ServiceNetwork = []string{n.ServiceCIDR}
	}
	if len(n.ClusterNetwork) == 0 {
		// The two keys share one list, so the converted hostPrefix shows under both, as it does with the real installer.
		n.ClusterNetwork = n.ClusterNetworks
	}
	for i, entry := range n.ClusterNetwork {
		prefix, err := netip.ParsePrefix(entry.CIDR)
		if err == nil && entry.HostPrefix == 0 && entry.HostSubnetLength != 0 {
			n.ClusterNetwork[i].HostPrefix = int32(prefix.Addr().BitLen()) - entry.HostSubnetLength
		}
	}
	return nil
}
