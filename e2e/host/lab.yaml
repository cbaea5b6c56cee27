# A lab for the rig's miniature release. Real OKD needs far larger machines, and KVM.
apiVersion: upikit/v1
releaseURL: http://releases.rig.test/okd
libvirt: {emulate: true}
bootstrap: {cpus: 1, memory: 512Mi, disk: 2Gi}
controlPlane: {cpus: 1, memory: 1Gi, disk: 2Gi}
workers: {cpus: 1, memory: 512Mi, disk: 2Gi}
