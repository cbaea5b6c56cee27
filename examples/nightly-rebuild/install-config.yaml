# The cluster that cron reinstalls every night.
apiVersion: v1
metadata: {name: nightly}
baseDomain: lab.internal
controlPlane: {name: master, replicas: 3}
compute: [{name: worker, replicas: 0}] # lab.yaml sets the number of workers
platform: {none: {}}
