additionalTrustBundle: |
  # The office's CA
  -----BEGIN CERTIFICATE-----
  MIIBiTCCAS+gAwIBAgIUHBGJTL04fIL4KiXu59Mjnxu95bAwCgYIKoZIzj0EAwIw
  GTEXMBUGA1UEAwwOdXBpa2l0IHRlc3QgQ0EwIBcNMjYxMjI2MTIxODExWhgPMjEy
  NjEyMDIxMjE4MTFaMBkxFzAVBgNVBAMMDnVwaWtpdCB0ZXN0IENBMFkwEwYHKoZI
  zj0CAQYIKoZIzj0DAQcDQgAEbpLQeHKGZIG2a4r2mta9O8T9eJ8hhsys7B+8deg0
  ktI26zqD34uLEScgYOOPaUXHM+OrTcDzicFUeSMOHverdKNTMFEwHQYDVR0OBBYE
  FBRNW+J8Hq12gNg6IsT2XBPX5WZGMB8GA1UdIwQYMBaAFBRNW+J8Hq12gNg6IsT2
  XBPX5WZGMA8GA1UdEwEB/wQFMAMBAf8wCgYIKoZIzj0EAwIDSAAwRQIhAJAK5qkM
  I/TqvqQh6u2EtincJ3nm3/S+OmqFhyuSKX/HAiAI8x+QZye4xgi0WfO2tfRcfl87
  MltJXSgRZN+TVZ9u5w==
  -----END CERTIFICATE-----
additionalTrustBundlePolicy: Always
apiVersion: v1
baseDomain: lab.internal
capabilities:
  additionalEnabledCapabilities:
    - Ingress
    - Console
  baselineCapabilitySet: None
compute:
  - hyperthreading: Disabled
    name: worker
    replicas: 0
controlPlane:
  architecture: amd64
  hyperthreading: Enabled
  name: master
  replicas: 3
cpuPartitioningMode: AllNodes
featureGates:
  - Fast=true
  - Slow=False
featureSet: CustomNoUpgrade
fips: false
imageDigestSources:
  - mirrors:
      - mirror.example:5000/okd
    source: quay.io/okd
    sourcePolicy: NeverContactSource
  - mirrors: []
    source: registry.example
metadata:
  labels:
    site: home
  name: okd
networking:
  clusterNetwork:
    - cidr: 10.64.0.0/16
      hostPrefix: 24
    - cidr: 10.65.0.0/16
      hostPrefix: 24
  machineNetwork:
    - cidr: 192.168.60.0/24
  networkType: OVNKubernetes
  ovnKubernetesConfig:
    ipv4:
      internalJoinSubnet: 10.99.0.0/16
  serviceNetwork:
    - 10.96.0.0/16
platform:
  none: {}
proxy:
  httpProxy: http://proxy.example:3128
  noProxy: .office.example,10.0.0.0/8,.okd.lab.internal,192.168.60.0/24
publish: External
pullSecret: '{"auths":{"fake":{"auth":"aWQ6cGFzcwo="}}}'
