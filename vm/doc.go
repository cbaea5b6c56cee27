// Package vm creates and deletes a cluster's libvirt objects: its NAT network, its volumes and its domains. It uses the
// libvirt RPC protocol directly and never runs virsh.
//
// Every operation is idempotent, so an interrupted operation can be finished by calling it again. If the daemon does
// not respond, the error wraps [ErrNotResponding]. Networks and domains store their [Owner] in their metadata. If an
// object has the requested name but a different owner or no owner, it is not changed and the error wraps [ErrForeign].
// Volumes have no metadata, so callers put the owner's id in their names.
package vm
