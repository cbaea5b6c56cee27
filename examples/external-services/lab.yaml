# yaml-language-server: $schema=../../docs/lab.schema.json
# upikit creates the network, the files and the VMs. If anything is missing from your services, `up` stops and lists it.
# Run `upikit export --out own` to get example configs for dnsmasq, HAProxy and Apache.
apiVersion: upikit/v1
workers: {count: 2}
services: external

# The addresses are set here, so that they always match your configs.
network: {subnet: 192.168.110.0/24, services: 192.168.110.99}
