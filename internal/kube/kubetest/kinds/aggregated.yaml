apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: imagestreams.image.openshift.io}
spec:
  group: image.openshift.io
  scope: Namespaced
  names: {kind: ImageStream, plural: imagestreams}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              lookupPolicy: {type: object, properties: {local: {type: boolean}}}
              tags:
                type: array
                items:
                  type: object
                  properties:
                    name: {type: string}
                    from: {type: object, properties: {kind: {type: string}, name: {type: string}, namespace: {type: string}}}
          status: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: buildconfigs.build.openshift.io}
spec:
  group: build.openshift.io
  scope: Namespaced
  names: {kind: BuildConfig, plural: buildconfigs}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              source: {type: object, properties: {type: {type: string, enum: [Git, Dockerfile, Binary, Image, None]}, dockerfile: {type: string}}}
              strategy:
                type: object
                properties:
                  type: {type: string, enum: [Docker, Source, Custom, JenkinsPipeline]}
                  dockerStrategy:
                    type: object
                    properties: {from: {type: object, properties: {kind: {type: string}, name: {type: string}, namespace: {type: string}}}}
              output:
                type: object
                properties: {to: {type: object, properties: {kind: {type: string}, name: {type: string}, namespace: {type: string}}}}
              triggers:
                type: array
                items: {type: object, properties: {type: {type: string, enum: [GitHub, Generic, GitLab, Bitbucket, ImageChange, ConfigChange]}}}
            required: [strategy]
          status: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: builds.build.openshift.io}
spec:
  group: build.openshift.io
  scope: Namespaced
  names: {kind: Build, plural: builds}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec: {type: object, x-kubernetes-preserve-unknown-fields: true}
          status: {type: object, x-kubernetes-preserve-unknown-fields: true}
