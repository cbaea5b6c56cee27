apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: configs.imageregistry.operator.openshift.io}
spec:
  group: imageregistry.operator.openshift.io
  scope: Cluster
  names: {kind: Config, plural: configs}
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
              managementState: {type: string, enum: [Managed, Unmanaged, Force, Removed]}
              replicas: {type: integer}
              rolloutStrategy: {type: string, enum: [RollingUpdate, Recreate]}
              defaultRoute: {type: boolean}
              storage:
                type: object
                properties:
                  managementState: {type: string, enum: [Managed, Unmanaged]}
                  emptyDir: {type: object}
                  pvc: {type: object, properties: {claim: {type: string}}}
                  s3: {type: object, x-kubernetes-preserve-unknown-fields: true}
            required: [replicas]
          status: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: oauths.config.openshift.io}
spec:
  group: config.openshift.io
  scope: Cluster
  names: {kind: OAuth, plural: oauths}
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
              identityProviders:
                type: array
                items:
                  type: object
                  properties:
                    name: {type: string}
                    type: {type: string}
                    mappingMethod: {type: string}
                    htpasswd: {type: object, properties: {fileData: {type: object, properties: {name: {type: string}}, required: [name]}}}
                    github: {type: object, x-kubernetes-preserve-unknown-fields: true}
                    ldap: {type: object, x-kubernetes-preserve-unknown-fields: true}
                    openID: {type: object, x-kubernetes-preserve-unknown-fields: true}
                x-kubernetes-list-type: atomic
          status: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: routes.route.openshift.io}
spec:
  group: route.openshift.io
  scope: Namespaced
  names: {kind: Route, plural: routes}
  versions:
  - name: v1
    served: true
    storage: true
    additionalPrinterColumns:
    - {name: Host, type: string, jsonPath: '.spec.host'}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              host: {type: string}
              path: {type: string}
              to:
                type: object
                properties: {kind: {type: string, enum: [Service]}, name: {type: string}, weight: {type: integer}}
                required: [name]
              port: {type: object, properties: {targetPort: {x-kubernetes-int-or-string: true}}, required: [targetPort]}
              tls: {type: object, x-kubernetes-preserve-unknown-fields: true}
            required: [to]
          status: {type: object, x-kubernetes-preserve-unknown-fields: true}
