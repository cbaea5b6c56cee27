# yaml-language-server: $schema=../../docs/lab.schema.json
# Put in your own addresses and hosts first: even `plan` connects to them.
apiVersion: upikit/v1
workers: {count: 2}

# Every host has the bridge br0 to the LAN. Keep the router's DHCP range clear of .10, .99 to .102, .200 and .201.
network:
  bridge: br0
  subnet: 192.168.1.0/24
  gateway: 192.168.1.1
  services: 192.168.1.99

# Each gets one control-plane node. The others need only libvirt, QEMU and your SSH key.
hosts:
  - {name: here, uri: "qemu:///system"}
  - {name: nuc1, uri: "qemu+ssh://root@nuc1/system"}
  - {name: nuc2, uri: "qemu+ssh://root@nuc2/system"}

# A node that names no host goes where most memory is left.
nodes:
  compute0: {host: nuc1}
