version: 2
project_name: lbaas

builds:
  - &build
    id: lbaas
    binary: lbaas
    main: ./cmd/lbaas
    # .ci/release puts its own machine in this line.
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64]
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -X github.com/lbaas-project/lbaas/clients/internal/version.release=v{{.Version}}"]
    mod_timestamp: "{{.CommitTimestamp}}"
  - <<: *build
    id: lbaas-agent
    binary: lbaas-agent
    main: ./cmd/lbaas-agent

archives:
  - wrap_in_directory: true
    files: [README.md, CHANGELOG.md, CONTRIBUTING.md, docs, examples, deploy, proto]

release:
  draft: true
