# A job that nobody watches: it reads its input, computes what it likes, and writes only to out/ and
# work/. Use it with `unattended: true` on the run, which turns a request to escalate into a refusal.
apiVersion: gatehouse.dev/v1alpha1
kind: ToolPolicy
metadata: {name: unattended-batch}
spec:
  profile: coding
  gating:
    default: block
    rules:
      - {categories: [read], action: allow}
      # Processes may write where write_file may, so this rule also bounds every script.
      - {categories: [write], inside: [out, work], action: allow}
      - {categories: [write], action: block, message: Put results in out/ and scratch files in work/.}
      - categories: [execute]
        when: args.timeout_seconds > 900
        action: block
        message: Split the work into steps of at most 900 seconds.
      - {categories: [execute], action: allow}
  commands:
    # The sandbox confines these commands. The rule only gives the model a clear answer early.
    default: allow
    unparseable: allow
    rules:
      - {effectsAny: [network], action: block, message: There is no network. Work from the files in the workspace.}
  tests:
    - {tool: read_file, args: {path: data/orders.csv}, unattended: true, expect: allow}
    - {tool: write_file, args: {path: out/summary.md}, unattended: true, expect: allow}
    - {tool: write_file, args: {path: data/orders.csv}, unattended: true, expect: block}
    - {tool: run_python, args: {code: "print(1)"}, unattended: true, expect: allow}
    - {tool: run_python, args: {code: "print(1)", timeout_seconds: 3600}, unattended: true, expect: block}
    - {tool: run_python, args: {code: "print(1)", escalate: true}, unattended: true, expect: block}
    - {tool: run_command, args: {command: "sort data/orders.csv > work/sorted.csv"}, unattended: true, expect: allow}
    - {tool: run_command, args: {command: "echo x > data/orders.csv"}, unattended: true, expect: block}
    - {tool: run_command, args: {command: "curl https://example.com"}, unattended: true, expect: block}
