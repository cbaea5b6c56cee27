# yaml-language-server: $schema=../../docs/lab.schema.json
apiVersion: upikit/v1
workers: {count: 2}

# upikit makes the passwords, and `upikit credentials` prints them. passwordFile names a file with one of your own.
users:
  - {name: ann, admin: true}
  - {name: dev}

# Applied once the cluster is up, and again when a file changes.
apply: [apps/]

# Run as you, in this directory, with the release's oc on PATH and an admin KUBECONFIG.
hooks:
  - {after: addons, run: ./seed.sh}
