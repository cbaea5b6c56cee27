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

// ServeSupervised is ServeDir as the unit runs it. At boot and after a restart of the network it
// waits for the bridge, and gives that its place in the host's resolver again while it still has root.
func ServeSupervised(ctx context.Context, dir string, log *slog.Logger) error {
	config, err := control.Dir(dir).Config()
	if err != nil {
		return err
	}
	if !awaitBridge(ctx, config, log) {
		return nil
	}
	if err := (resolver.Cluster{Plan: config.Plan, Bridge: config.Bridge, Dir: dir}).Restore(ctx); err != nil {
		log.Warn("the cluster's names do not resolve on the host", "error", err)
	}
	return ServeDir(ctx, dir, log)
}

// awaitBridge returns false if ctx ends first. It starts no network: one that a person stopped stays so.
func awaitBridge(ctx context.Context, config control.Config, log *slog.Logger) bool {
	for woken, tries := false, 0; ; tries++ {
		if _, err := net.InterfaceByName(config.Bridge); err == nil || config.Bridge == "" {
			return true
		}
		if tries == 0 {
			log.Info("waiting for the cluster's network", "bridge", config.Bridge)
		}
		if i := slices.IndexFunc(config.Plan.Nodes, func(n report.Node) bool { return !n.External }); !woken && i >= 0 {
			err := wakeLibvirt(ctx, config.Plan.Nodes[i].Host)
			if woken = err == nil; !woken && tries == 0 {
				log.Warn("libvirt does not answer yet", "error", err)
			}
		}
		select {
		case <-ctx.Done():
			return false
		case <-time.After(time.Second):
		}
	}
}

// wakeLibvirt asks for the networks. A daemon that waits behind its socket then starts, and starts them.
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
