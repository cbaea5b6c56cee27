// Package kube is upikit's client for a cluster's API. It waits for bootstrap, the install
// and the nodes, looks at them for status, drains nodes, and reads and writes objects by path.
//
// During an install the API is absent at first, then moves from the bootstrap node to the
// control plane and restarts several times. So a wait treats no failure as final. It says
// what it sees, and tries again until its context ends.
package kube
