# The cluster of `make test-okd`: three control-plane nodes and two workers, on the current stable release.
apiVersion: v1
metadata:
  name: acceptance
baseDomain: lab.internal
controlPlane:
  name: master
  replicas: 3
compute:
  - name: worker
    replicas: 2
platform:
  none: {}
pullSecret: '{"auths":{"fake":{"auth":"aWQ6cGFzcwo="}}}'
