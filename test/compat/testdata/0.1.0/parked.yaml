asks:
- approvers:
    users:
    - alice
  args:
    content: x
    path: a
  callID: "1.2"
  nonce: O6HIIGP66I7TKQ5WVYOWFCYZ4T
  number: 1
  preview: |
    [A new file of 1 bytes.]
    --- /dev/null
    +++ b/a
    @@ -0,0 +1 @@
    +x
    \ No newline at end of file
  reason: ToolPolicy/p gating.rules[0]
  resolvedPath: a
  runScope: later calls of write_file that ToolPolicy/p gating.rules[0] asks about
  timeout: 3600000000000
  tool: write_file
- approvers:
    users:
    - alice
  args:
    command: echo asked >> log
    escalate: true
    timeout_seconds: 120
  callID: "2.1"
  nonce: QMRXHDZODDBKWFT7UYCZ7LEBYW
  number: 2
  reason: 'ToolPolicy/p escalate: true'
  runScope: 'later calls of run_command that ToolPolicy/p escalate: true asks about,
    with any arguments, as far as they run only: > log, echo'
  timeout: 3600000000000
  tool: run_command
- approvers:
    users:
    - alice
  args:
    new_text: z
    old_text: x
    path: a
  callID: "2.2"
  nonce: DGGGSKA6XBJ2TGUZAPKAKUZCQY
  number: 3
  preview: |
    --- a/a
    +++ b/a
    @@ -1 +1 @@
    -x
    \ No newline at end of file
    +z
    \ No newline at end of file
  reason: ToolPolicy/p gating.rules[1]
  resolvedPath: a
  runScope: later calls of edit_file that ToolPolicy/p gating.rules[1] asks about
  timeout: 3600000000000
  tool: edit_file
files:
  a: x
  log: |
    bump
    edited
filesAtEnd:
  a: z
  b: x
  deps: |
    "n":7
  log: |
    bump
    edited
policy: |-
  {profile: coding, sandbox: {writable: ["."]}, approvals: {approvers: {users: [alice]}},
    gating: {default: allow, rules: [{tools: [write_file], action: approve}, {tools: [edit_file], action: approve}]}, customTools: [
    {name: bump, description: d, command: [sh, -c, 'echo bump >> log; echo "{\"n\": 7}" > $GATEHOUSE_DEPS_PATCH']},
    {name: show, description: d, command: [sh, -c, 'grep -o "\"n\":7" > deps']}]}
scratch:
  fingerprint-key: 4PV3W3D7W2CWLCCXUE5VGQZLFG
turns:
- calls:
  - tool: bump
  - args:
      content: x
      path: a
    tool: write_file
- calls:
  - args:
      command: echo asked >> log
      escalate: true
    tool: run_command
  - args:
      new_text: z
      old_text: x
      path: a
    tool: edit_file
- calls:
  - args:
      content: x
      path: b
    tool: write_file
  - tool: show
- say: Done.
turnsLeft: 2
