# yaml-language-server: $schema=../../docs/lab.schema.json
# This lab needs the butane program on PATH.
apiVersion: upikit/v1
workers: {count: 2}

# A pool's or a node's Butane file has variant fcos, and applies at the first boot only.
nodes:
  compute1: {extraDisks: [100Gi], butane: [scratch.bu]}

# upikit passes these files to the installer. A Butane file here has variant openshift, and becomes a MachineConfig.
manifests: [manifests/]
