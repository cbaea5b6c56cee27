#!/usr/bin/env bash
# Stores the cluster's domain in a ConfigMap. A hook runs again when it changes or has failed, so it must be safe to repeat.
set -euo pipefail

oc create configmap lab --from-literal="domain=$UPIKIT_DOMAIN" --dry-run=client --output yaml |
	oc apply --namespace sandbox --filename -
