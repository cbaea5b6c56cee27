# A single node and its bootstrap node. Both run only the boot sector in node.s.
apiVersion: upikit/v1
releaseURL: http://releases.rig.test/okd
libvirt: {emulate: true}
cache: true
bootstrap: {cpus: 1, memory: 256Mi, disk: 2Gi}
controlPlane: {cpus: 1, memory: 256Mi, disk: 2Gi}
workers: {count: 0}
