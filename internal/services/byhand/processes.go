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

// FirewallRule returns the firewalld rich rule that lets the nodes reach the services' address.
func FirewallRule(address netip.Addr) string {
	return fmt.Sprintf("rule family=ipv4 destination address=%s accept", address)
}

// Running reports whether a server that was started with a config file in dir is still running.
func Running(dir string) bool { return len(serverPIDs(dir)) > 0 }

// serverPIDs finds the servers that were started with a config file in dir. It reads each process's command line,
// because a stored PID may have been reused by another process.
func serverPIDs(dir string) (found []int) {
	programs := []string{"dnsmasq", "haproxy", "apache2", "httpd"}
	paths, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, path := range paths {
		raw, _ := os.ReadFile(path)
		args := strings.Split(string(raw), "\x00")
		inDir := func(arg string) bool { return filepath.Dir(strings.TrimPrefix(arg, "--conf-file=")) == dir }
		pid, err := strconv.Atoi(filepath.Base(filepath.Dir(path)))
		if err == nil && slices.Contains(programs, filepath.Base(args[0])) && slices.ContainsFunc(args[1:], inDir) {
			found = append(found, pid)
		}
	}
	return found
}

// Stop stops the servers that were started with a config file in dir.
func Stop(ctx context.Context, dir string) error {
	const gracePeriod = 5 * time.Second
	for began := time.Now(); ; {
		left := serverPIDs(dir)
		signal := syscall.SIGTERM
		if len(left) == 0 {
			return nil
		}
		if time.Since(began) > gracePeriod {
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

// Release removes the services' address from the cluster's bridge, and the lesson's rule from firewalld.
func Release(ctx context.Context, bridge string, address netip.Addr) error {
	if address.IsValid() {
		// Ignore the error: firewalld or the rule may not exist, and a reboot removes the rule anyway.
		_ = exec.CommandContext(ctx, "firewall-cmd", "--zone=libvirt", "--remove-rich-rule="+FirewallRule(address)).Run()
	}
	link, err := netlink.LinkByName(bridge)
	if err != nil {
		return nil //nolint:nilerr // The address was removed with the bridge.
	}
	addresses, err := netlink.AddrList(link, netlink.FAMILY_V4)
	for _, assigned := range addresses {
		if assigned.IP.Equal(address.AsSlice()) {
			return netlink.AddrDel(link, &assigned)
		}
	}
	return err
}
