# yaml-language-server: $schema=../../docs/lab.schema.json
# Replace the addresses and hosts with your own first, because even `plan` connects to them.
apiVersion: upikit/v1
workers: {count: 2}

# Every host has the bridge br0 to the LAN. The router's DHCP range must not include .10, .99 to .102, .200 and .201.
network:
  bridge: br0
  subnet: 192.168.1.0/24
  gateway: 192.168.1.1
  services: 192.168.1.99

# Each host runs one control plane node. The remote hosts need only libvirt, QEMU and your SSH key.
hosts:
  - {name: here, uri: "qemu:///system"}
  - {name: nuc1, uri: "qemu+ssh://root@nuc1/system"}
  - {name: nuc2, uri: "qemu+ssh://root@nuc2/system"}

# A node without a host setting runs on the host with the most free memory.
nodes:
  compute0: {host: nuc1}
