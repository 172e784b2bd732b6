version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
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
    # Dependencies point one way: cmd, internal/manager, controllers, the rest of internal, api.
    depguard:
      rules:
        api-stands-alone:
          files: ["${config-path}/api/**", "!$test"]
          list-mode: strict
          allow: [$gostd, k8s.io/api/, k8s.io/apimachinery/]
        only-the-manager-wires-controllers:
          files: ["${config-path}/{agentimage,cmd,controllers,internal}/**", "!${config-path}/internal/manager/*", "!$test"]
          deny:
            - {pkg: gatehouse.dev/gatehouse/controllers/, desc: move what is shared to a package in internal}
        nothing-below-imports-a-program:
          files: ["${config-path}/{controllers,internal}/**", "!$test"]
          deny:
            - {pkg: gatehouse.dev/gatehouse/internal/manager$, desc: it wires the others together}
            - {pkg: gatehouse.dev/gatehouse/internal/plugin$, desc: it wires the others together}
            - {pkg: gatehouse.dev/gatehouse/hack/, desc: it is not part of the product}
        # The list is closed: none of these may import a package of ours that is not on it.
        policy-does-no-io:
          files: ["${config-path}/internal/{policy,shell,egress/host,money,provider,strict,text,tool,workspace}/**", "!$test"]
          list-mode: lax
          allow:
            - net/netip
            - net/url
            - gatehouse.dev/gatehouse/internal/egress/host
            - gatehouse.dev/gatehouse/internal/resource/money
            - gatehouse.dev/gatehouse/internal/policy/
            - gatehouse.dev/gatehouse/internal/resource/provider
            - gatehouse.dev/gatehouse/internal/policy/shell
            - gatehouse.dev/gatehouse/internal/resource/strict
            - gatehouse.dev/gatehouse/internal/text
            - gatehouse.dev/gatehouse/internal/policy/tool$
            - gatehouse.dev/gatehouse/internal/contract/workspace
          deny:
            - {pkg: gatehouse.dev/gatehouse/internal/, desc: &no-io "a verdict depends only on its arguments; have the caller pass the value in"}
            - {pkg: golang.org/x/sys, desc: *no-io}
            - {pkg: io/ioutil, desc: *no-io}
            - {pkg: log, desc: *no-io}
            - {pkg: net, desc: *no-io}
            - {pkg: os, desc: *no-io}
            - {pkg: path/filepath, desc: *no-io}
            - {pkg: syscall, desc: *no-io}
        # Only the manager and the plugin are clients of Kubernetes. A new package of theirs goes on both lists.
        no-client-go-in-a-pod:
          files:
            - "${config-path}/{agentimage,internal}/**"
            - "!${config-path}/internal/{adopt,approvalview,batchresult,certs,cli,defaultstore,doctor,enqueue,gateway,inbox,index,kube,manager,metrics,nodes,parts,policystore,runstatus,webhook}/**"
            - "!$test"
          deny:
            - {pkg: k8s.io/client-go, desc: &no-client "it would bring client-go into the agent or the toolbox"}
            - {pkg: k8s.io/cli-runtime, desc: *no-client}
            - {pkg: sigs.k8s.io/controller-runtime, desc: *no-client}
            - {pkg: gatehouse.dev/gatehouse/internal/manager/adopt$, desc: *no-client}
            - {pkg: gatehouse.dev/gatehouse/internal/client/approvalview$, desc: *no-client}
            - {pkg: gatehouse.dev/gatehouse/internal/client/batchresult$, desc: *no-client}
            - {pkg: gatehouse.dev/gatehouse/internal/manager/certs$, desc: *no-client}
            - {pkg: gatehouse.dev/gatehouse/internal/manager/defaultstore$, desc: *no-client}
            - {pkg: gatehouse.dev/gatehouse/internal/plugin/doctor$, desc: *no-client}
            - {pkg: gatehouse.dev/gatehouse/internal/manager/enqueue$, desc: *no-client}
            - {pkg: gatehouse.dev/gatehouse/internal/manager/gateway$, desc: *no-client}
            - {pkg: gatehouse.dev/gatehouse/internal/plugin/inbox$, desc: *no-client}
            - {pkg: gatehouse.dev/gatehouse/internal/manager/index$, desc: *no-client}
            - {pkg: gatehouse.dev/gatehouse/internal/client/kube$, desc: *no-client}
            - {pkg: gatehouse.dev/gatehouse/internal/manager/metrics$, desc: *no-client}
            - {pkg: gatehouse.dev/gatehouse/internal/resource/nodes$, desc: *no-client}
            - {pkg: gatehouse.dev/gatehouse/internal/manager/parts$, desc: *no-client}
            - {pkg: gatehouse.dev/gatehouse/internal/manager/policystore$, desc: *no-client}
            - {pkg: gatehouse.dev/gatehouse/internal/resource/runstatus$, desc: *no-client}
            - {pkg: gatehouse.dev/gatehouse/internal/manager/webhook$, desc: *no-client}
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
