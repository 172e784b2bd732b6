# Clones a repository, fixes its failing test, proves it, and leaves a patch and a JSON summary.
#
#   kubectl create secret generic llm --from-literal=apiKey=...
#   kubectl create secret generic git --from-literal=token=...
#   kubectl apply -f fix-failing-test.yaml
#   kubectl gatehouse review                                     # the edit waits for you
#   kubectl get agentrun fix-failing-test -o jsonpath='{.status.result}'
#   kubectl gatehouse cp fix-failing-test --patch | git apply
apiVersion: gatehouse.dev/v1alpha1
kind: ToolPolicy
metadata:
  name: fix-failing-test
spec:
  profile: coding
  gating:
    default: allow
    rules:
      - {tools: [write_file, edit_file], action: block, inside: [tests, Makefile], message: "Fix the code, not its tests."}
      - {tools: [write_file, edit_file], action: approve}
  commands:
    default: approve
    rules:
      - {commands: [make], action: allow}
      - {readOnly: true, action: allow}
  sandbox:
    writable: [build]
  tests:
    - {tool: run_command, args: {command: make test}, expect: allow}
    - {tool: edit_file, args: {path: src/leap.c}, expect: approve}
    - {tool: edit_file, args: {path: tests/leap_test.c}, expect: block}
---
apiVersion: gatehouse.dev/v1alpha1
kind: AgentRun
metadata:
  name: fix-failing-test
spec:
  prompt: One test fails under make test. Find the cause, and fix it.
  model:
    name: anthropic:claude-sonnet-5-5
    apiKeySecretRef: {name: llm, key: apiKey}
  policyRef: {name: fix-failing-test}
  toolbox: {image: "gcc:15"}
  workspace:
    git:
      url: https://git.example.com/team/calendar.git
      ref: main
      secretRef: {name: git}
  verify: {command: make test}
  outputSchema:
    type: object
    required: [cause, files]
    additionalProperties: false
    properties:
      cause: {type: string}
      files: {type: array, items: {type: string}}
