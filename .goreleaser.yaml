version: 2
project_name: callgate

before:
  hooks:
    - sh -c 'mkdir -p completions && for shell in bash zsh fish; do go run ./cmd/callgate completion $shell > completions/callgate.$shell; done'

builds:
  - &static
    id: callgate
    main: ./cmd/callgate
    binary: callgate
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/callgate/callgate/internal/version.release=v{{.Version}}"]
    mod_timestamp: "{{.CommitTimestamp}}"
  - <<: *static
    id: callgate-hook
    main: ./cmd/callgate-hook
    binary: callgate-hook

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    wrap_in_directory: true
    files: [README.md, docs/*.md, examples/policy.json, completions/*]

changelog:
  disable: true
