# yaml-language-server: $schema=../../docs/lab.schema.json
# 64 GiB while the bootstrap node runs, and 48 GiB afterwards.
apiVersion: upikit/v1
workers: {count: 0}
