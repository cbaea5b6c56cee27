# This comes first, since the masters' kubelets wait for it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: system-bootstrap-node-bootstrapper}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:node-bootstrapper"}
subjects:
- {kind: ServiceAccount, namespace: openshift-machine-config-operator, name: node-bootstrapper}
---
{apiVersion: v1, kind: Namespace, metadata: {name: openshift-authentication}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: openshift-config}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: openshift-config-managed}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: openshift-console, annotations: {capability.openshift.io/name: Console}}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: openshift-etcd}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: openshift-machine-api}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: openshift-machine-config-operator}}
---
{apiVersion: operator.openshift.io/v1, kind: Etcd, metadata: {name: cluster}, spec: {managementState: Managed}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: openshift}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: openshift-image-registry, annotations: {capability.openshift.io/name: ImageRegistry}}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: openshift-monitoring}}
---
{apiVersion: config.openshift.io/v1, kind: OAuth, metadata: {name: cluster}, spec: {}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: openshift-ingress}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: openshift-ingress-operator}}
---
apiVersion: image.openshift.io/v1
kind: ImageStream
metadata: {name: tools, namespace: openshift}
spec: {tags: [{name: latest, from: {kind: DockerImage, name: releases.rig.test/tools}}]}
---
# The routers read routes with the one credential that every node has.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: rig-router}
rules: [{apiGroups: [route.openshift.io], resources: [routes], verbs: [list]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: rig-router}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: rig-router}
subjects:
- {kind: ServiceAccount, namespace: openshift-machine-config-operator, name: node-bootstrapper}
---
# The OAuth server runs in the routers, and uses the same credential. The routers also read their certificate with it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: rig-oauth}
rules: [{apiGroups: ["", config.openshift.io, operator.openshift.io], resources: [secrets, oauths, ingresscontrollers], verbs: [get, watch]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: rig-oauth}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: rig-oauth}
subjects:
- {kind: ServiceAccount, namespace: openshift-machine-config-operator, name: node-bootstrapper}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: cluster-admins}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects:
- {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:cluster-admins"}
---
# The machine config daemons use that credential too.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: rig-daemon}
rules:
- {apiGroups: [""], resources: [nodes], verbs: [get, patch]}
- {apiGroups: [machineconfiguration.openshift.io], resources: [machineconfigs], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: rig-daemon}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: rig-daemon}
subjects:
- {kind: ServiceAccount, namespace: openshift-machine-config-operator, name: node-bootstrapper}
