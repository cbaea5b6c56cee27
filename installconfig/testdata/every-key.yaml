apiVersion: v1
metadata: {name: okd, creationTimestamp: null, labels: {site: home}}
baseDomain: lab.internal
controlPlane: {name: master, replicas: 3, architecture: amd64, platform: {}}
compute: [{name: worker, replicas: 2, hyperthreading: Disabled}]
networking:
  networkType: OVNKubernetes
  machineNetwork: [{cidr: 192.168.60.0/24}]
  clusterNetwork: [{cidr: 10.64.0.0/16, hostPrefix: 24}, {cidr: 10.65.0.0/16, hostPrefix: 24}]
  serviceNetwork: [10.96.0.0/16]
  ovnKubernetesConfig: {ipv4: {internalJoinSubnet: 10.99.0.0/16}}
platform: {none: {}}
publish: External
fips: false
proxy: {httpProxy: "http://proxy.example:3128", noProxy: ".office.example,10.0.0.0/8"}
imageDigestSources:
- {source: quay.io/okd, mirrors: ["mirror.example:5000/okd"], sourcePolicy: NeverContactSource}
- {source: registry.example, mirrors: []}
capabilities: {baselineCapabilitySet: None, additionalEnabledCapabilities: [Ingress, Console]}
featureSet: CustomNoUpgrade
featureGates: [Fast=true, Slow=False]
cpuPartitioningMode: AllNodes
additionalTrustBundlePolicy: Always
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
