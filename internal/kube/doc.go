// Package kube is upikit's client for a cluster's API. It waits for bootstrap, the install and the nodes, reads
// their status, drains nodes, and reads and writes objects by path.
//
// During an install the API is down at first, then moves from the bootstrap node to the control plane and restarts
// several times. For that reason a wait treats no failure as final. It reports what it observes, and retries until
// its context ends.
package kube
