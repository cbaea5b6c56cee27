package cluster

import (
	"context"
	"log/slog"
	"net"
	"slices"
	"time"

	"github.com/upikit/upikit/internal/host/resolver"
	"github.com/upikit/upikit/internal/machine"
	"github.com/upikit/upikit/internal/services/control"
	"github.com/upikit/upikit/report"
)

// ServeSupervised runs ServeDir for the systemd unit. At boot, and after the network restarts, it first waits for the
// bridge. It then restores the bridge's settings in the host's resolver, while it still has root privileges.
func ServeSupervised(ctx context.Context, dir string, log *slog.Logger) error {
	config, err := control.Dir(dir).Config()
	if err != nil {
		return err
	}
	if !waitForBridge(ctx, config, log) {
		return nil
	}
	if err := (resolver.Cluster{Plan: config.Plan, Bridge: config.Bridge, Dir: dir}).Restore(ctx); err != nil {
		log.Warn("could not configure the host to resolve the cluster's DNS names", "error", err)
	}
	return ServeDir(ctx, dir, log)
}

// waitForBridge waits until the cluster's bridge exists, and returns false if ctx ends first. It does not start the
// network, so a network that the user stopped stays stopped.
func waitForBridge(ctx context.Context, config control.Config, log *slog.Logger) bool {
	woken := false
	for tries := 0; ; tries++ {
		if _, err := net.InterfaceByName(config.Bridge); err == nil || config.Bridge == "" {
			return true
		}
		if tries == 0 {
			log.Info("waiting for the cluster's network", "bridge", config.Bridge)
		}
		if i := slices.IndexFunc(config.Plan.Nodes, func(n report.Node) bool { return !n.External }); !woken && i >= 0 {
			err := wakeLibvirt(ctx, config.Plan.Nodes[i].Host)
			woken = err == nil
			if !woken && tries == 0 {
				log.Warn("libvirt is not responding yet", "error", err)
			}
		}
		select {
		case <-ctx.Done():
			return false
		case <-time.After(time.Second):
		}
	}
}

// wakeLibvirt lists the networks, which starts a socket-activated libvirt daemon. The daemon then starts its networks.
func wakeLibvirt(ctx context.Context, uri string) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	if report.Remote(uri) {
		return nil
	}
	hypervisor, err := machine.DialLibvirt(ctx, uri)
	if err != nil {
		return err
	}
	defer hypervisor.Close()
	_, err = hypervisor.Networks(ctx)
	return err
}
