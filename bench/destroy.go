package main

import "fmt"

// destroy needs no whole install: a bootstrap node and five masters are one machine more than 3+2.
func destroy(b *bench) ([]row, error) {
	if err := b.shell(`sed -i 's/replicas: 3/replicas: 5/' install-config.yaml`); err != nil {
		return nil, err
	}
	b.later(func() { _ = b.destroy() })
	took, err := alternate(b.rounds, func() (float64, error) {
		if err := b.shell(`upikit up --until control-plane; test "$(virsh list --name | grep -c .)" = 6`); err != nil {
			return 0, fmt.Errorf("start six machines: %w", err)
		}
		return b.timed("upikit", "destroy", "--yes")
	})
	if err != nil {
		return nil, err
	}
	return []row{under("`destroy`", 2, took[0], " s", "six running machines, their disks, the network and the services")}, nil
}
