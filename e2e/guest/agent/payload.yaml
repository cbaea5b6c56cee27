# This comes first, since the masters' kubelets wait for it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: system-bootstrap-node-bootstrapper}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:node-bootstrapper"}
subjects:
- {kind: ServiceAccount, namespace: openshift-machine-config-operator, name: node-bootstrapper}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: clusterversions.config.openshift.io}
spec:
  group: config.openshift.io
  scope: Cluster
  names: {kind: ClusterVersion, plural: clusterversions}
  versions:
  - name: v1
    served: true
    storage: true
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
    additionalPrinterColumns:
    - {name: Version, type: string, jsonPath: '.status.desired.version'}
    - {name: Available, type: string, jsonPath: '.status.conditions[?(@.type=="Available")].status'}
    - {name: Progressing, type: string, jsonPath: '.status.conditions[?(@.type=="Progressing")].status'}
    - {name: Status, type: string, jsonPath: '.status.conditions[?(@.type=="Progressing")].message'}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: clusteroperators.config.openshift.io}
spec:
  group: config.openshift.io
  scope: Cluster
  names: {kind: ClusterOperator, plural: clusteroperators, shortNames: [co]}
  versions:
  - name: v1
    served: true
    storage: true
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
    additionalPrinterColumns:
    - {name: Version, type: string, jsonPath: '.status.versions[?(@.name=="operator")].version'}
    - {name: Available, type: string, jsonPath: '.status.conditions[?(@.type=="Available")].status'}
    - {name: Progressing, type: string, jsonPath: '.status.conditions[?(@.type=="Progressing")].status'}
    - {name: Degraded, type: string, jsonPath: '.status.conditions[?(@.type=="Degraded")].status'}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: etcds.operator.openshift.io}
spec:
  group: operator.openshift.io
  scope: Cluster
  names: {kind: Etcd, plural: etcds}
  versions:
  - name: v1
    served: true
    storage: true
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: machineconfigs.machineconfiguration.openshift.io}
spec:
  group: machineconfiguration.openshift.io
  scope: Cluster
  names: {kind: MachineConfig, plural: machineconfigs, shortNames: [mc]}
  versions:
  - name: v1
    served: true
    storage: true
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: openshift-config}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: openshift-config-managed}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: openshift-console}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: openshift-etcd}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: openshift-machine-api}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: openshift-machine-config-operator}}
---
{apiVersion: config.openshift.io/v1, kind: ClusterVersion, metadata: {name: version}, spec: {}}
---
{apiVersion: operator.openshift.io/v1, kind: Etcd, metadata: {name: cluster}, spec: {managementState: Managed}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: openshift}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: openshift-image-registry}}
---
{apiVersion: config.openshift.io/v1, kind: OAuth, metadata: {name: cluster}, spec: {}}
---
apiVersion: imageregistry.operator.openshift.io/v1
kind: Config
metadata: {name: cluster}
spec: {managementState: Removed, replicas: 1, rolloutStrategy: RollingUpdate, storage: {}}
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
