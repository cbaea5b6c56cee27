version: "2"

linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, gochecknoinits, gocritic, misspell, nilerr, nolintlint, revive, unconvert, unparam, usestdlibvars, usetesting]
  exclusions:
    presets: [std-error-handling]
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    # Data flows in one direction: config files -> plan -> steps -> host and cluster -> report -> screen.
    depguard:
      rules:
        building-blocks:
          files: ["${base-path}/installconfig/**", "${base-path}/ignition/**", "${base-path}/dns/**", "${base-path}/lb/**", "${base-path}/httpserve/**", "${base-path}/vm/**", "!$test"]
          deny:
            - {pkg: github.com/upikit/upikit/installconfig, desc: &alone "the six building blocks import none of each other"}
            - {pkg: github.com/upikit/upikit/ignition, desc: *alone}
            - {pkg: github.com/upikit/upikit/dns, desc: *alone}
            - {pkg: github.com/upikit/upikit/lb, desc: *alone}
            - {pkg: github.com/upikit/upikit/httpserve, desc: *alone}
            - {pkg: github.com/upikit/upikit/vm, desc: *alone}
        data-only:
          files: ["${base-path}/report/**", "!$test"]
          allow: [$gostd]
        operations:
          files: [$all, "!${base-path}/cmd/**", "!${base-path}/lab/**", "!${base-path}/internal/cluster/*.go", "!$test"]
          deny:
            - {pkg: github.com/upikit/upikit/internal/cluster, desc: only cmd and lab call the operations}
            - {pkg: github.com/upikit/upikit/internal/ui, desc: only cmd renders}
            - {pkg: github.com/spf13/cobra, desc: only cmd reads flags}
        leaves:
          files: ["${base-path}/internal/layout/**", "${base-path}/internal/secrets/**", "${base-path}/internal/accept/**", "${base-path}/internal/badrelease/**", "${base-path}/internal/steps/engine/**", "${base-path}/internal/host/homedir/**", "${base-path}/internal/warning/**", "!$test"]
          list-mode: lax
          allow: [github.com/upikit/upikit/internal/warning]
          deny:
            - {pkg: github.com/upikit/upikit/internal/, desc: "a leaf imports nothing internal"}
        wiring:
          files: ["${base-path}/internal/**", "!${base-path}/internal/cluster/**", "!${base-path}/internal/teach/*.go", "!${base-path}/internal/steps/*.go", "!${base-path}/internal/steps/stepstest/**", "!$test"]
          deny:
            - {pkg: github.com/upikit/upikit/internal/steps$, desc: "only cluster and teach use the lists of steps"}
        inputs:
          files: ["${base-path}/internal/config/**", "${base-path}/internal/state/**", "!$test"]
          deny:
            - {pkg: github.com/upikit/upikit/internal/assets$, desc: &inputs "the inputs and the record know nothing of the parts that act on them"}
            - {pkg: github.com/upikit/upikit/internal/machine, desc: *inputs}
            - {pkg: github.com/upikit/upikit/internal/services, desc: *inputs}
            - {pkg: github.com/upikit/upikit/internal/diagnose, desc: *inputs}
            - {pkg: github.com/upikit/upikit/internal/teach, desc: *inputs}
            - {pkg: github.com/upikit/upikit/internal/hooks, desc: *inputs}
            - {pkg: github.com/upikit/upikit/internal/kube$, desc: *inputs}
            - {pkg: github.com/upikit/upikit/internal/kube/waits, desc: *inputs}
            - {pkg: github.com/upikit/upikit/vm, desc: *inputs}
        machines:
          files: ["${base-path}/internal/machine/**", "!$test"]
          deny:
            - {pkg: github.com/upikit/upikit/internal/config, desc: &machines "machine works from the record alone"}
            - {pkg: github.com/upikit/upikit/internal/assets, desc: *machines}
            - {pkg: github.com/upikit/upikit/internal/services/serve, desc: *machines}
            - {pkg: github.com/upikit/upikit/internal/services$, desc: *machines}
            - {pkg: github.com/upikit/upikit/internal/kube, desc: *machines}
            - {pkg: github.com/upikit/upikit/internal/diagnose, desc: *machines}
            - {pkg: github.com/upikit/upikit/internal/teach, desc: *machines}
            - {pkg: github.com/upikit/upikit/internal/hooks, desc: *machines}
        api:
          files: ["${base-path}/internal/kube/**", "!$test"]
          deny:
            - {pkg: github.com/upikit/upikit/internal/machine, desc: &api "kube knows only the API"}
            - {pkg: github.com/upikit/upikit/internal/assets, desc: *api}
            - {pkg: github.com/upikit/upikit/internal/services, desc: *api}
            - {pkg: github.com/upikit/upikit/internal/diagnose, desc: *api}
            - {pkg: github.com/upikit/upikit/internal/teach, desc: *api}
            - {pkg: github.com/upikit/upikit/internal/hooks, desc: *api}
            - {pkg: github.com/upikit/upikit/vm, desc: *api}
        host:
          files: ["${base-path}/internal/host/**", "!$test"]
          deny:
            - {pkg: github.com/upikit/upikit/internal/state, desc: &host "host takes plain values"}
            - {pkg: github.com/upikit/upikit/internal/machine, desc: *host}
            - {pkg: github.com/upikit/upikit/internal/assets, desc: *host}
            - {pkg: github.com/upikit/upikit/internal/services, desc: *host}
            - {pkg: github.com/upikit/upikit/internal/kube, desc: *host}
            - {pkg: github.com/upikit/upikit/internal/diagnose, desc: *host}
            - {pkg: github.com/upikit/upikit/internal/teach, desc: *host}
            - {pkg: github.com/upikit/upikit/internal/hooks, desc: *host}
            - {pkg: github.com/upikit/upikit/vm, desc: *host}
        providers:
          files: ["${base-path}/internal/services/**", "${base-path}/internal/assets/**", "!$test"]
          deny:
            - {pkg: github.com/upikit/upikit/internal/diagnose, desc: &providers "diagnose, teach and hooks come above these"}
            - {pkg: github.com/upikit/upikit/internal/teach, desc: *providers}
            - {pkg: github.com/upikit/upikit/internal/hooks, desc: *providers}
            - {pkg: github.com/upikit/upikit/internal/kube/waits, desc: *providers}
        serve:
          files: ["${base-path}/internal/services/serve/**", "${base-path}/internal/services/control/**", "${base-path}/internal/services/statuspage/**", "${base-path}/internal/services/imagecache/**", "!$test"]
          deny:
            - {pkg: github.com/upikit/upikit/internal/state, desc: &serve "serve reads only its own directory"}
            - {pkg: github.com/upikit/upikit/internal/machine, desc: *serve}
            - {pkg: github.com/upikit/upikit/internal/kube, desc: *serve}
            - {pkg: github.com/upikit/upikit/vm, desc: *serve}
        product:
          files: [$all, "!${base-path}/e2e/**", "!${base-path}/internal/steps/stepstest/**", "!$test"]
          deny:
            - {pkg: github.com/upikit/upikit/e2e, desc: &real "the product holds no simulation"}
            - {pkg: github.com/upikit/upikit/internal/machine/hypervisortest, desc: *real}
            - {pkg: github.com/upikit/upikit/internal/steps/stepstest, desc: *real}
            - {pkg: github.com/upikit/upikit/internal/dnszone/dnstest, desc: *real}
            - {pkg: github.com/upikit/upikit/internal/kube/olm/olmtest, desc: *real}
            - {pkg: github.com/upikit/upikit/internal/assets/signature/signaturetest, desc: *real}

formatters:
  enable: [gofmt]
