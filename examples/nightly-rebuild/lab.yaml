# yaml-language-server: $schema=../../docs/lab.schema.json
# Put this in /srv/lab, beside the install-config.yaml. cron has no home directory of yours, so write no ~/ in either.
apiVersion: upikit/v1
workers: {count: 2, cpus: 2, memory: 8Gi}
