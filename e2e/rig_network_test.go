package e2e

import (
	"slices"
	"testing"
)

// addMachine defines `machine NAME ADDRESS GATEWAY`: a namespace at the end of a veth of that name.
const addMachine = `machine() {
	ip netns add $1; ip link add $1 type veth peer name eth0 netns $1; ip link set $1 up
	ip -n $1 addr add $2/24 dev eth0; ip -n $1 link set eth0 up; ip -n $1 link set lo up; ip -n $1 route add default via $3
}; `

// inMachine returns a command line that runs in a machine's network namespace. Without argv, it returns only the prefix.
func inMachine(name string, argv ...string) []string {
	return append([]string{"ip", "netns", "exec", name}, argv...)
}

// httpStatus returns the HTTP status that curl receives, or "000" if there is no response.
func httpStatus(t *testing.T, prefix []string, args ...string) string {
	t.Helper()
	return try(t, slices.Concat(prefix, []string{"curl", "-sk", "-m", "30", "-o", "/dev/null", "-w", "%{http_code}"}, args)...).stdout
}
