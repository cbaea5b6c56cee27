# yaml-language-server: $schema=../../docs/lab.schema.json
# 32 GiB while the bootstrap node runs, and 16 GiB afterwards.
apiVersion: upikit/v1
controlPlane: {cpus: 8} # what OKD recommends for a single node
workers: {count: 0}
