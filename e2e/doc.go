// Package e2e tests the upikit binary inside the rig, a throwaway libvirt host with a
// miniature release. Tests whose names begin with TestFull run under `make test-full`.
package e2e
