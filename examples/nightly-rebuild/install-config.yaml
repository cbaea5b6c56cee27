# The cluster that cron installs afresh each night.
apiVersion: v1
metadata: {name: nightly}
baseDomain: lab.internal
controlPlane: {name: master, replicas: 3}
compute: [{name: worker, replicas: 0}] # lab.yaml has the number of workers
platform: {none: {}}
