# A cluster whose DNS, balancer and web server are your own.
apiVersion: v1
metadata: {name: external}
baseDomain: lab.internal
controlPlane: {name: master, replicas: 3}
compute: [{name: worker, replicas: 0}] # lab.yaml has the number of workers
platform: {none: {}}
# OKD needs no pull secret. With a key of your own, `upikit ssh` needs no sudo.
# sshKey: ~/.ssh/id_ed25519.pub
