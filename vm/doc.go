// Package vm makes and removes a cluster's libvirt objects: its NAT network, its
// volumes and its domains. It speaks libvirt's own protocol and never runs virsh.
//
// Every operation can be repeated, so one that was interrupted is finished by
// calling it again. A daemon that stays silent gives [ErrNotResponding].
// Networks and domains carry their [Owner]; one that has the wanted name and
// another owner, or none, is left alone and gives [ErrForeign].
// Volumes have no metadata, so callers put the owner's id in their names.
package vm
