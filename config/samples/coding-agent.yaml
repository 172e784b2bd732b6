# A coding agent: it edits, builds, tests and commits freely, asks before it deletes or discards
# work, and never pushes or touches the CI definitions.
apiVersion: gatehouse.dev/v1alpha1
kind: ToolPolicy
metadata: {name: coding-agent}
spec:
  profile: coding
  gating:
    default: approve
    rules:
      # The sandbox makes these read-only too, so a script cannot write them either.
      - categories: [write]
        inside: [.github/workflows]
        action: block
        message: Propose changes to CI in your answer instead.
      - {categories: [read, write], action: allow}
      - {tools: [run_command], action: allow}   # and then the commands block decides
  commands:
    default: approve
    rules:
      - {commands: [git], subcommands: [push], action: block, message: "Commit, and leave pushing to CI."}
      - {effectsAny: [privileged, disk], action: block}
      - {effectsAny: [delete, discard], action: approve}
      - {readOnly: true, action: allow}
      - {commands: [git], subcommands: [add, commit, mv, stash, switch], action: allow}
      - {commands: [sed], effectsAny: [script], action: approve}   # its e command runs programs
      - {commands: [mkdir, touch, cp, mv, sed], action: allow}
      # Put your own build and test commands here. They run the workspace's code, which the agent
      # can edit: only the sandbox bounds what that code does.
      - {commands: [go], subcommands: [build, test, vet, fmt], action: allow}
      - {commands: [npm], subcommands: [test], action: allow}
      - {commands: [pytest], action: allow}
  sandbox:
    hidden: ["**/.env", "**/.env.local"]
  approvals: {timeout: 4h}
  tests:
    - {tool: edit_file, args: {path: src/main.go}, expect: allow}
    - {tool: write_file, args: {path: .github/workflows/ci.yaml}, expect: block}
    - {tool: read_file, args: {path: .env}, expect: block}
    - {tool: run_python, args: {code: "print(1)"}, expect: approve}
    - {tool: run_command, args: {command: "go test ./... 2>&1 | tail -20"}, expect: allow}
    - {tool: run_command, args: {command: "git add -A && git commit -m 'Fix the parser'"}, expect: allow}
    - {tool: run_command, args: {command: "mv a b && git add -A"}, expect: allow}
    - {tool: run_command, args: {command: "go build -o .git/hooks/pre-commit . && git commit"}, expect: approve}
    - {tool: run_command, args: {command: "sed -i s/a/b/ f && git diff"}, expect: allow}
    - {tool: run_command, args: {command: "git stash && pytest; git stash pop"}, expect: allow}
    - {tool: run_command, args: {command: "git stash drop"}, expect: approve}
    - {tool: run_command, args: {command: "sed '1e id' f"}, expect: approve}
    - {tool: run_command, args: {command: "rm -rf build"}, expect: approve}
    - {tool: run_command, args: {command: "git reset --hard"}, expect: approve}
    - {tool: run_command, args: {command: "git -C . push origin main"}, expect: block}
    - {tool: run_command, args: {command: "bash -c 'git push'"}, expect: block}
    - {tool: run_command, args: {command: "sudo ls"}, expect: block}
    - {tool: run_command, args: {command: "echo x > .github/workflows/ci.yaml"}, expect: block}
