version: "2"
run:
  timeout: 20m
formatters:
  enable: [gofumpt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/lbaas-project/lbaas]
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - intrange
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - revive
    - sloglint
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      rules:
        one-door-to-aws:
          files: ["!$test", "!**/lbengine/cloud/**"]
          deny:
            - pkg: github.com/aws
              desc: only lbengine/cloud calls AWS, so that every call is paced
        sandbox-is-no-fallback:
          files: ["!$test", "!**/cmd/**", "!**/e2e/**", "!**/bench/**", "!**/sandbox/**"]
          deny:
            - pkg: github.com/lbaas-project/lbaas/sandbox
              desc: only commands and tests may reach the sandbox
        sandbox-is-independent:
          files: ["**/sandbox/**"]
          deny:
            - pkg: github.com/lbaas-project/lbaas/lbengine
              desc: a sandbox that shares the engine's code shares its mistakes
        thin-clients:
          files: ["**/clients/**", "!$test"]
          deny:
            - pkg: github.com/lbaas-project/lbaas/lbengine
              desc: clients know the API alone
            - pkg: github.com/lbaas-project/lbaas/server
              desc: clients know the API alone
            - pkg: github.com/lbaas-project/lbaas/store
              desc: clients know the API alone
        engine-has-no-transport:
          files: ["**/lbengine/**", "**/store/**"]
          deny:
            - pkg: google.golang.org/grpc
              desc: the server alone turns problems into status codes
            - pkg: github.com/lbaas-project/lbaas/server
              desc: a request goes one way
            - pkg: k8s.io/api/
              desc: clients translate Kubernetes objects
        pure:
          files:
            - "**/lbengine/model/**"
            - "**/lbengine/spec/**"
            - "**/lbengine/share/**"
            - "**/lbengine/plan/**"
          deny:
            - pkg: github.com/lbaas-project/lbaas/lbengine/cloud
              desc: these packages decide, and do nothing
            - pkg: github.com/lbaas-project/lbaas/store
              desc: these packages decide, and do nothing
            - pkg: net/http
              desc: these packages decide, and do nothing
  exclusions:
    presets: [std-error-handling]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
