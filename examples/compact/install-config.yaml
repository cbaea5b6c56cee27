# Three nodes that are both control plane and workers.
apiVersion: v1
metadata: {name: compact}
baseDomain: lab.internal
controlPlane: {name: master, replicas: 3}
compute: [{name: worker, replicas: 0}] # lab.yaml has the number of workers
platform: {none: {}}
# OKD needs no pull secret. With a key of your own, `upikit ssh` needs no sudo.
# sshKey: ~/.ssh/id_ed25519.pub
