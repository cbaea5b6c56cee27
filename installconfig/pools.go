package installconfig

import (
	"slices"
	"strings"

	"github.com/upikit/upikit/internal/config/yamldoc"
	"github.com/upikit/upikit/internal/warning"
)

const maxReplicas = 250

func (r reader) readControlPlane(v yamldoc.Value) {
	pool, replicas := readPool(v, "master")
	count, ok := replicas.Int(0, maxReplicas)
	switch {
	case !replicas.Present():
		count = 3
	case ok && count == 0:
		replicas.Errorf("Set replicas to 3, or to 1 for a single node.", "a cluster needs at least one control-plane node")
	case ok && count == 2:
		replicas.Warnf(warning.ControlPlaneSize, "Set replicas to 3, or to 1 for a single node.",
			"etcd stops if either of two nodes fails, and the installers of recent releases reject two nodes without fencing")
	case ok && count%2 == 0:
		replicas.Warnf(warning.ControlPlaneSize, "Set replicas to 3, or to 1 for a single node.",
			"%d is an even number of nodes; etcd tolerates the same number of failures with one node fewer", count)
	}
	pool["replicas"] = count
	r.config.ControlPlaneReplicas = count
	r.fields["controlPlane"] = pool
}

func rejectArbiter(v yamldoc.Value) {
	if v.Present() {
		v.Errorf("Remove arbiter, and set controlPlane.replicas to 3, or to 1 for a single node.",
			"upikit does not create an arbiter node, so the install would wait for one forever")
	}
}

func (r reader) readCompute(v yamldoc.Value) {
	pools := v.Items()
	if len(pools) == 0 {
		r.fields["compute"] = []map[string]any{{"name": "worker", "hyperthreading": "Enabled"}}
		return
	}
	for _, extra := range pools[1:] {
		extra.Errorf("Keep one pool, named worker. Put all of its keys in one list item.", "platform none supports only one compute pool")
	}
	pool, replicas := readPool(pools[0], "worker")
	r.config.ComputeReplicas, _ = replicas.Int(0, maxReplicas)
	r.fields["compute"] = []map[string]any{pool}
}

// readPool returns the repaired pool, and its replicas value for the caller to validate.
func readPool(v yamldoc.Value, name string) (map[string]any, yamldoc.Value) {
	fields := fieldsOf(v, "name", "replicas", "hyperthreading", "architecture", "platform", "fencing", "diskSetup")
	pool := fields.Data()
	pool["name"] = name
	pool["hyperthreading"] = "Enabled"
	if written, ok := fields.Get("name").Text(); ok {
		fields.Get("name").Repaired(written, name)
	}
	if mode, ok := fields.Get("hyperthreading").OneOf("Enabled", "Disabled"); ok {
		pool["hyperthreading"] = mode
	}
	if written, ok := fields.Get("architecture").Text(); ok {
		pool["architecture"] = "amd64"
		if slices.Contains([]string{"amd64", "x86_64", "x86-64"}, strings.ToLower(written)) {
			fields.Get("architecture").Repaired(written, "amd64")
		} else {
			fields.Get("architecture").Errorf("Set it to amd64, or remove the key.",
				"%s is not a supported architecture: the nodes are always x86-64, regardless of where upikit runs", yamldoc.Quote(written))
		}
	}
	delete(pool, "platform")
	for _, entry := range fields.Get("platform").Entries() {
		if entry.Key != "none" {
			entry.Value.Errorf("Remove it. Set the VM sizes in lab.yaml.", "settings for %s do not apply to platform none", yamldoc.Quote(entry.Key))
		}
	}
	return pool, fields.Get("replicas")
}
