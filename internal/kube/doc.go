// Package kube reads a cluster's API while the cluster is being made: it waits for
// bootstrap, the install and the nodes, and takes snapshots for status.
//
// That API is absent at first, then moves from the bootstrap node to the control
// plane and restarts several times. So a wait treats no failure as final. It says
// what it sees, and tries again until its context ends.
package kube
