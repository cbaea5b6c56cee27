package main

import "fmt"

// destroy measures `upikit destroy` without a full install. It uses a bootstrap node and five control plane nodes,
// which is one VM more than the default cluster has.
func destroy(b *bench) ([]row, error) {
	if err := b.shell(`sed -i 's/replicas: 3/replicas: 5/' install-config.yaml`); err != nil {
		return nil, err
	}
	b.addCleanup(func() { _ = b.destroy() })
	took, err := alternate(b.rounds, func() (float64, error) {
		if err := b.shell(`upikit up --until control-plane; test "$(virsh list --name | grep -c .)" = 6`); err != nil {
			return 0, fmt.Errorf("start six VMs: %w", err)
		}
		return b.timed("upikit", "destroy", "--yes")
	})
	if err != nil {
		return nil, err
	}
	return []row{limitRow("`destroy`", 2, took[0], " s", "six running VMs, their disks, the network and the services")}, nil
}
