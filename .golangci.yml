version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - errorlint
    - ginkgolinter
    - gocritic
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    staticcheck:
      dot-import-whitelist: [github.com/onsi/ginkgo/v2, github.com/onsi/gomega]
  exclusions:
    rules:
      # Ginkgo and Gomega are written to be dot-imported.
      - {path: _test\.go$, linters: [revive], text: "dot-imports|context-as-argument"}

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [gatehouse.dev/gatehouse]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
