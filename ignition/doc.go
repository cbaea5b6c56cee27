// Package ignition makes the configs that nodes boot with: the three role configs
// through openshift-install, extra manifests for it, and one small config a node.
// It also makes the configs of the live systems that install nodes.
// Butane files are translated by the butane program, which must then be on PATH.
package ignition
