// Package e2e tests the upikit binary inside the rig, a temporary libvirt host with a
// miniature release. Tests whose names begin with TestFull run under `make test-full`.
//
// The files named rig*_test.go contain the helpers that the tests share.
package e2e
