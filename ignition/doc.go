// Package ignition makes the configs that nodes boot with: the three role configs
// through openshift-install, extra manifests for it, and one small config a node.
// Butane files are translated by the butane program, which must then be on PATH.
package ignition
