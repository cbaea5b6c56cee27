package byhand

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/vishvananda/netlink"
)

// FirewallRule lets the nodes reach the services' address under firewalld.
func FirewallRule(address netip.Addr) string {
	return fmt.Sprintf("rule family=ipv4 destination address=%s accept", address)
}

// Running says whether a server that was started on a config in dir still runs.
func Running(dir string) bool { return len(servers(dir)) > 0 }

// servers goes by each process's own arguments, since a stored id may since have become another's.
func servers(dir string) (found []int) {
	programs := []string{"dnsmasq", "haproxy", "apache2", "httpd"}
	paths, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, path := range paths {
		raw, _ := os.ReadFile(path)
		args := strings.Split(string(raw), "\x00")
		inDir := func(arg string) bool { return filepath.Dir(strings.TrimPrefix(arg, "--conf-file=")) == dir }
		if pid, err := strconv.Atoi(filepath.Base(filepath.Dir(path))); err == nil && slices.Contains(programs, filepath.Base(args[0])) && slices.ContainsFunc(args[1:], inDir) {
			found = append(found, pid)
		}
	}
	return found
}

// Stop ends the servers that were started on a config in dir.
func Stop(ctx context.Context, dir string) error {
	const patience = 5 * time.Second
	for began := time.Now(); ; {
		left, signal := servers(dir), syscall.SIGTERM
		if len(left) == 0 {
			return nil
		}
		if time.Since(began) > patience {
			signal = syscall.SIGKILL
		}
		for _, pid := range left {
			if err := syscall.Kill(pid, signal); err != nil && !errors.Is(err, syscall.ESRCH) {
				return fmt.Errorf("stop process %d: %w", pid, err)
			}
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// Release takes the services' address off the cluster's bridge, and the lesson's rule out of firewalld.
func Release(ctx context.Context, bridge string, address netip.Addr) error {
	if address.IsValid() {
		// It fails where there is no firewalld or no such rule, and the rule would not outlast a reboot.
		_ = exec.CommandContext(ctx, "firewall-cmd", "--zone=libvirt", "--remove-rich-rule="+FirewallRule(address)).Run()
	}
	link, err := netlink.LinkByName(bridge)
	if err != nil {
		return nil //nolint:nilerr // The address went with the bridge.
	}
	addresses, err := netlink.AddrList(link, netlink.FAMILY_V4)
	for _, held := range addresses {
		if held.IP.Equal(address.AsSlice()) {
			return netlink.AddrDel(link, &held)
		}
	}
	return err
}
