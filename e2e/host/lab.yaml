# A lab for the rig's miniature release. Real OKD needs far larger machines, and KVM.
apiVersion: upikit/v1
releaseURL: http://releases.rig.test/okd
libvirt: {emulate: true}
# What e2e/guest/syslinux.cfg gives an installed guest, for the same reasons.
liveKernelArgs: [quiet no_timer_check tsc=reliable nowatchdog highres=off mitigations=off cryptomgr.notests nokaslr init_on_alloc=0 audit=0 apparmor=0]
bootstrap: {cpus: 1, memory: 512Mi, disk: 2Gi}
controlPlane: {cpus: 1, memory: 768Mi, disk: 2Gi}
workers: {cpus: 1, memory: 512Mi, disk: 2Gi}
nodes:
  control0: {cpus: 2, memory: 2Gi} # It runs the one real API server.
