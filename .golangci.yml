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
    # docs/architecture.md explains these rules.
    depguard:
      rules:
        api-stands-alone:
          files: ["${config-path}/api/**", "!$test"]
          list-mode: strict
          allow: [$gostd, k8s.io/api/, k8s.io/apimachinery/]
        # Each program's packages are its own. Shared packages import none of them.
        manager-is-private:
          files: ["${config-path}/{agentimage,cmd,internal}/**", "!${config-path}/{cmd,internal}/manager/**", "!$test"]
          deny:
            - {pkg: gatehouse.dev/gatehouse/internal/manager, desc: &private "it belongs to another program; move what you need to a shared package"}
            - {pkg: gatehouse.dev/gatehouse/controllers, desc: *private}
        agent-is-private:
          files: ["${config-path}/{agentimage,cmd,controllers,internal}/**", "!${config-path}/{agentimage,internal}/agent/**", "!$test"]
          deny:
            - {pkg: gatehouse.dev/gatehouse/internal/agent, desc: *private}
        toolbox-is-private:
          files:
            - "${config-path}/{agentimage,cmd,controllers,internal}/**"
            - "!${config-path}/{agentimage,internal}/toolbox/**"
            - "!${config-path}/internal/localtoolbox/*"
            - "!${config-path}/internal/repository/gittest/*"
            - "!$test"
          deny:
            - {pkg: gatehouse.dev/gatehouse/internal/toolbox, desc: *private}
        plugin-is-private:
          files: ["${config-path}/{agentimage,cmd,controllers,internal}/**", "!${config-path}/{cmd/kubectl-gatehouse,internal/plugin}/**", "!$test"]
          deny:
            - {pkg: gatehouse.dev/gatehouse/internal/plugin, desc: *private}
            - {pkg: gatehouse.dev/gatehouse/internal/localtoolbox, desc: it would link the sandbox into another program}
        # The plugin serves the console too.
        console-is-private:
          files: ["${config-path}/{agentimage,cmd,controllers,internal}/**", "!${config-path}/{cmd/console,internal/console,internal/plugin/uicmd}/**", "!$test"]
          deny:
            - {pkg: gatehouse.dev/gatehouse/internal/console, desc: *private}
        development-tools-stay-out:
          files: ["${config-path}/{agentimage,cmd,controllers,internal}/**", "!$test"]
          deny:
            - {pkg: gatehouse.dev/gatehouse/hack/, desc: &not-product it is not part of the product}
            - {pkg: gatehouse.dev/gatehouse/test/, desc: *not-product}
        shared-parts-know-no-driver:
          files: ["${config-path}/internal/agent/{session,workdir,outputs}/**", "!$test"]
          deny:
            - {pkg: gatehouse.dev/gatehouse/internal/agent/loop, desc: &any-driver it must work with any driver}
            - {pkg: gatehouse.dev/gatehouse/internal/agent/conversation, desc: *any-driver}
        bubblewrap-stands-alone:
          files: ["${config-path}/internal/toolbox/sandbox/bubblewrap/**", "!$test"]
          deny:
            - {pkg: gatehouse.dev/gatehouse/internal/toolbox/sandbox/landlock, desc: &backends what both backends need goes in sandbox/backend}
        landlock-stands-alone:
          files: ["${config-path}/internal/toolbox/sandbox/landlock/**", "!$test"]
          deny:
            - {pkg: gatehouse.dev/gatehouse/internal/toolbox/sandbox/bubblewrap, desc: *backends}
        # The list is closed: none of these may import a package of ours that is not on it.
        policy-does-no-io:
          files:
            - "${config-path}/internal/{policy,contract/workspace,egress/host,harness,resource/money,resource/provider,resource/strict,text}/**"
            - "!$test"
          list-mode: lax
          allow:
            - net/netip
            - net/url
            - gatehouse.dev/gatehouse/internal/contract/workspace
            - gatehouse.dev/gatehouse/internal/egress/host
            - gatehouse.dev/gatehouse/internal/harness
            - gatehouse.dev/gatehouse/internal/policy/
            - gatehouse.dev/gatehouse/internal/resource/money
            - gatehouse.dev/gatehouse/internal/resource/provider
            - gatehouse.dev/gatehouse/internal/resource/strict
            - gatehouse.dev/gatehouse/internal/text
          deny:
            - {pkg: gatehouse.dev/gatehouse/internal/, desc: &no-io "a verdict depends only on its arguments; have the caller pass the value in"}
            - {pkg: golang.org/x/sys, desc: *no-io}
            - {pkg: io/ioutil, desc: *no-io}
            - {pkg: log, desc: *no-io}
            - {pkg: net, desc: *no-io}
            - {pkg: os, desc: *no-io}
            - {pkg: path/filepath, desc: *no-io}
            - {pkg: syscall, desc: *no-io}
        no-client-go-in-a-pod:
          files:
            - "${config-path}/{agentimage,internal}/**"
            - "!${config-path}/internal/{client,console,manager,plugin}/**"
            - "!$test"
          deny:
            - {pkg: k8s.io/client-go, desc: &no-client "it would bring client-go into the agent or the toolbox"}
            - {pkg: k8s.io/cli-runtime, desc: *no-client}
            - {pkg: sigs.k8s.io/controller-runtime, desc: *no-client}
            - {pkg: gatehouse.dev/gatehouse/internal/client, desc: *no-client}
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
