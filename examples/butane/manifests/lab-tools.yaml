# A plain manifest: a namespace that is created early in the install.
apiVersion: v1
kind: Namespace
metadata:
  name: lab-tools
