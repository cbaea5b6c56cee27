# A plain manifest: a namespace that exists from the cluster's first minutes.
apiVersion: v1
kind: Namespace
metadata:
  name: lab-tools
