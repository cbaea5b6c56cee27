# yaml-language-server: $schema=../../docs/lab.schema.json
apiVersion: upikit/v1
workers: {count: 2}

# coreos-installer writes each node's disk, unattended. Addresses are static, and the network has no DHCP.
boot: live

# To do one yourself: `up` prints the lines to type at `sudo upikit console compute1`, and waits.
# nodes:
#   compute1: {boot: manual}
