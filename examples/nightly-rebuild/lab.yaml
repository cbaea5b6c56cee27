# yaml-language-server: $schema=../../docs/lab.schema.json
# Put this in /srv/lab, next to install-config.yaml. Do not use ~/ in either file, because cron does not run as your user.
apiVersion: upikit/v1
workers: {count: 2, cpus: 2, memory: 8Gi}
