# yaml-language-server: $schema=../../docs/lab.schema.json
apiVersion: upikit/v1
workers: {count: 2}

# coreos-installer writes each node's disk, unattended. Addresses are static, and the network has no DHCP.
boot: live

# To install one node yourself, uncomment these lines. `up` then prints the commands to type in `sudo upikit console compute1`, and waits.
# nodes:
#   compute1: {boot: manual}
