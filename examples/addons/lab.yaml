# yaml-language-server: $schema=../../docs/lab.schema.json
apiVersion: upikit/v1
workers: {count: 2}

# upikit generates the passwords. Run `upikit credentials` to see them. To use your own password, set passwordFile.
users:
  - {name: ann, admin: true}
  - {name: dev}

# upikit applies these objects when the cluster is up, and again when a file changes.
apply: [apps/]

# Hooks run as your user, in this directory, with the release's oc on PATH and an admin KUBECONFIG.
hooks:
  - {after: addons, run: ./seed.sh}
