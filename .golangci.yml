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
    # Data goes one way: files -> plan -> steps -> the world -> report -> screen.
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
          files: [$all, "!${base-path}/cmd/**", "!${base-path}/lab/**", "!$test"]
          deny:
            - {pkg: github.com/upikit/upikit/internal/cluster, desc: only cmd and lab call the operations}
            - {pkg: github.com/upikit/upikit/internal/ui, desc: only cmd renders}
            - {pkg: github.com/spf13/cobra, desc: only cmd reads flags}
        engine:
          files: ["${base-path}/internal/steps/engine/**"]
          deny:
            - {pkg: github.com/upikit/upikit/internal/steps, desc: the engine knows no step}
        services:
          files: ["${base-path}/internal/services/serve/**", "${base-path}/internal/services/control/**", "${base-path}/internal/services/statuspage/**"]
          deny:
            - {pkg: github.com/upikit/upikit/internal/state, desc: &blind "serve reads only its own directory"}
            - {pkg: github.com/upikit/upikit/internal/steps, desc: *blind}
            - {pkg: github.com/upikit/upikit/internal/kube, desc: *blind}
            - {pkg: github.com/upikit/upikit/vm, desc: *blind}
        product:
          files: [$all, "!${base-path}/e2e/**", "!$test"]
          deny:
            - {pkg: github.com/upikit/upikit/e2e, desc: the product holds no simulation}

formatters:
  enable: [gofmt]
