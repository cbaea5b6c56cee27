package plan

import (
	"strings"
	"testing"
)

func TestNearestNode(t *testing.T) {
	const (
		full       = "bootstrap control0 control1 control2 compute0 compute1 compute10"
		singleNode = "control0"
	)
	for _, c := range []struct{ names, typed, want string }{
		{full, "worker0", "compute0"},
		{full, "Worker-01", "compute1"},
		{full, "worker_00", "compute0"},
		{full, "worker10", "compute10"},
		{full, "node1", "compute1"},
		{full, "worker", "compute0"},
		{full, "comptue1", "compute1"},
		{full, "wroker1", "compute1"},
		{full, "worker-1.okd.lab2.internal.", "compute1"},
		{full, "master0", "control0"},
		{full, "MASTER-2", "control2"},
		{full, "control-plane-1", "control1"},
		{full, "controlPlane2", "control2"},
		{full, "cp1", "control1"},
		{full, "master-node-1", "control1"},
		{full, "masternode1", "control1"},
		{full, "okd4-control2", "control2"},
		{full, "bootstrap-0", "bootstrap"},
		{full, "boostrap", "bootstrap"},
		{singleNode, "master1", "control0"},
		{singleNode, "worker0", ""},
		{singleNode, "bootstrap", ""},
		{full, "worker7", ""},
		{full, "master3", ""},
		{full, "worker99999999999999999999", ""},
		{full, "infra0", ""},
		{full, "db1", ""},
		{full, "root", ""},
		{full, "192.168.100.200", ""},
		{full, "", ""},
		{"", "worker0", ""},
	} {
		got, ok := NearestNode(c.typed, strings.Fields(c.names))
		if got != c.want || ok != (c.want != "") {
			t.Errorf("%q among %q: got %q, %v, want %q", c.typed, c.names, got, ok, c.want)
		}
	}
}
