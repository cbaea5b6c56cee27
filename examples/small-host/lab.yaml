# yaml-language-server: $schema=../../docs/lab.schema.json
apiVersion: upikit/v1

# This leaves the host some memory. It is under OKD's minimum, so upikit warns, and the install may be slow or fail.
bootstrap: {memory: 10Gi}
controlPlane: {cpus: 8}
workers: {count: 0}

# Download each container image once, for both nodes and every rebuild. `sudo upikit cache fill` fetches them ahead.
cache: true
cacheLimit: 40Gi
