# yaml-language-server: $schema=../../docs/lab.schema.json
# upikit makes the network, the files and the machines. `up` stops and lists what your services lack.
# `upikit export --out own` writes configs for dnsmasq, HAProxy and Apache to start from.
apiVersion: upikit/v1
workers: {count: 2}
services: external

# Stated, so that your configs stay right.
network: {subnet: 192.168.110.0/24, services: 192.168.110.99}
