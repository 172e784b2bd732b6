# A code reviewer: it reads files and history, changes nothing, and never waits for a person.
apiVersion: gatehouse.dev/v1alpha1
kind: ToolPolicy
metadata: {name: readonly-reviewer}
spec:
  profile: coding   # for run_command; with the profile readonly there would be no git log or git diff
  permissions:
    deny: [write_file, edit_file, create_directory, run_python]
  gating:
    default: block
    rules:
      - tools: [run_command]
        when: has(args.escalate) && args.escalate == true
        action: block
        message: A review needs no more rights. Run the command without escalate.
      - {tools: [run_command], action: allow}   # and then the commands block decides
      - {categories: [read], action: allow}
  commands:
    default: block
    rules:
      - {readOnly: true, action: allow}
  sandbox:
    writable: []
    hidden: ["**/.env", "**/.env.local", "**/*.key"]
  tests:
    - {tool: read_file, args: {path: src/main.go}, expect: allow}
    - {tool: read_file, args: {path: deploy/.env}, expect: block}
    - {tool: write_file, args: {path: REVIEW.md}, expect: block}
    - {tool: run_command, args: {command: "git diff main...HEAD | head -200"}, expect: allow}
    - {tool: run_command, args: {command: "grep -rn TODO src | wc -l"}, expect: allow}
    - {tool: run_command, args: {command: "sed -i s/a/b/ main.go"}, expect: block}
    - {tool: run_command, args: {command: "git log > log.txt"}, expect: block}
    - {tool: run_command, args: {command: "git commit -am fix"}, expect: block}
    - {tool: run_command, args: {command: ls, escalate: true}, expect: block}
