# A floor under every team's own policy. It can only tighten what a ToolPolicy allows. Opt in with:
#   kubectl label namespace NAME gatehouse.dev/guardrail=standard
apiVersion: gatehouse.dev/v1alpha1
kind: ClusterToolPolicy
metadata: {name: cluster-guardrail}
spec:
  # Remove the selector to cover all namespaces.
  namespaceSelector:
    matchLabels: {gatehouse.dev/guardrail: standard}
  # Audit records what the guardrail would have done, and changes nothing: a safe way to roll it out.
  enforcement: Enforce
  runs:
    models: ["openai:*", "anthropic:*"]
    limits: {turns: 200, tokens: 10000000, activeTime: 4h}
  gating:
    rules:
      - {categories: [write], inside: [.github/workflows], action: approve}
  commands:
    default: allow         # leaves the decision to the team's policy
    unparseable: approve   # eval and the like could be anything below
    rules:
      - {effectsAny: [forcePush], action: block, message: Shared history is never rewritten.}
      - {effectsAny: [privileged, disk], action: block}
  sandbox:
    hidden: ["**/.env", "**/.ssh", "**/.aws"]
  tests:
    - {tool: write_file, args: {path: src/main.go}, expect: allow}
    - {tool: write_file, args: {path: .github/workflows/ci.yaml}, expect: approve}
    - {tool: read_file, args: {path: backup/.ssh/id_ed25519}, expect: block}
    - {tool: run_command, args: {command: "make test"}, expect: allow}
    - {tool: run_command, args: {command: "git push --force origin main"}, expect: block}
    - {tool: run_command, args: {command: "sudo make install"}, expect: block}
    - {tool: run_command, args: {command: 'eval "$STEP"'}, expect: approve}
