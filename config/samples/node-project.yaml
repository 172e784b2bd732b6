# For a Node project: the agent reads, edits, runs the tests and commits by itself. It asks before
# it installs a dependency or discards work, and never pushes or publishes. See docs/tasks/projects.md.
apiVersion: gatehouse.dev/v1alpha1
kind: ToolPolicy
metadata: {name: node-project}
spec:
  profile: coding
  gating:
    default: approve
    rules:
      # The sandbox makes these read-only too, so a script cannot write them either.
      - name: protect-ci
        categories: [write]
        inside: [.github, .gitlab-ci.yml]
        action: block
        message: Propose changes to CI in your answer instead.
      - {name: files, categories: [read, write], action: allow}
      - {name: processes, tools: [run_command], action: allow}   # and then the commands block decides
  commands:
    default: approve
    rules:
      - {name: no-push, commands: [git], subcommands: [push], action: block, message: "Commit, and leave pushing to CI."}
      - name: no-publish
        commands: [npm, pnpm, yarn]
        subcommands: [publish, unpublish, run publish*, run release*, run deploy*]
        action: block
        message: Leave releases to CI.
      - {name: no-privileges, effectsAny: [privileged, disk], action: block}
      - {name: read, readOnly: true, action: allow}
      - {name: discard, effectsAny: [discard], action: approve}
      - {name: outside, effectsAny: [outside], action: approve}
      - {name: remove-tree, commands: [rm], flagsAny: [-r], action: approve}
      - {name: sed-runs-program, commands: [sed], effectsAny: [script], action: approve}
      - {name: edit, commands: [mkdir, rmdir, touch, cp, mv, rm, sed, tee, chmod], action: allow}
      - {name: commit, commands: [git], subcommands: [add, commit, mv, stash, switch, checkout], action: allow}
      # These run code that the agent can write: only the sandbox bounds what that does.
      - name: scripts
        commands: [npm, pnpm, yarn]
        subcommands: [test, ls, run test*, run lint*, run build*, run format*, run typecheck*]
        action: allow
      - {name: tools, commands: [node, npx, "node_modules/.bin/*"], action: allow}
      - {name: install, effectsAny: [network], action: approve}
  sandbox:
    hidden: ["**/.env", "**/.env.*", "!**/.env.example", "**/.netrc"]
  network:
    # Only an approved call reaches these, so a test can neither fetch nor upload.
    allow:
      - {host: registry.npmjs.org, approvedOnly: true}
      - {host: registry.yarnpkg.com, approvedOnly: true}
  approvals: {timeout: 4h}
  tests:
    - {tool: edit_file, args: {path: src/app.js}, expect: allow}
    - {tool: write_file, args: {path: .github/workflows/ci.yaml}, expect: block}
    - {tool: read_file, args: {path: .env.production}, expect: block}
    - {tool: read_file, args: {path: .env.example}, expect: allow}
    - {tool: run_command, args: {command: "npm test 2>&1 | tail -20"}, expect: allow}
    - {tool: run_command, args: {command: "npm run test:unit"}, expect: allow}
    - {tool: run_command, args: {command: "npx tsc --noEmit"}, expect: allow}
    - {tool: run_command, args: {command: "./node_modules/.bin/eslint ."}, expect: allow}
    - {tool: run_command, args: {command: "git add -A && git commit -m 'Fix the parser'"}, expect: allow}
    - {tool: run_command, args: {command: "npm ci"}, expect: approve}
    - {tool: run_command, args: {command: "npm i left-pad"}, expect: approve}
    - {tool: run_command, args: {command: "git reset --hard"}, expect: approve}
    - {tool: run_command, args: {command: "cp a ~/.profile"}, expect: approve}
    - {tool: run_command, args: {command: "git checkout -- ."}, expect: approve}
    - {tool: run_command, args: {command: "rm -rf src"}, expect: approve}
    - {tool: run_command, args: {command: "npm publish"}, expect: block}
    - {tool: run_command, args: {command: "npm run deploy:prod"}, expect: block}
    - {tool: run_command, args: {command: "yarn npm publish"}, expect: block}
    - {tool: run_command, args: {command: "git push origin main"}, expect: block}
