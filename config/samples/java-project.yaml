# For a Java project: the agent reads, edits, runs the tests and commits by itself. It asks before
# it installs a dependency or discards work, and never pushes or publishes. See docs/tasks/projects.md.
apiVersion: gatehouse.dev/v1alpha1
kind: ToolPolicy
metadata: {name: java-project}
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
      - {name: no-deploy, commands: [mvn], subcommands: [deploy, "release:*"], action: block, message: Leave releases to CI.}
      - {name: no-publish, commands: [gradle], subcommands: [publish*], action: block, message: Leave releases to CI.}
      - {name: no-privileges, effectsAny: [privileged, disk], action: block}
      - {name: read, readOnly: true, action: allow}
      - {name: discard, effectsAny: [discard], action: approve}
      - {name: outside, effectsAny: [outside], action: approve}
      - {name: remove-tree, commands: [rm], flagsAny: [-r], action: approve}
      - {name: sed-runs-program, commands: [sed], effectsAny: [script], action: approve}
      - {name: edit, commands: [mkdir, rmdir, touch, cp, mv, rm, sed, tee, chmod], action: allow}
      - {name: commit, commands: [git], subcommands: [add, commit, mv, stash, switch, checkout], action: allow}
      - {name: install, commands: [mvn], subcommands: ["dependency:*"], action: approve}
      # These run code that the agent can write: only the sandbox bounds what that does.
      # A build also fetches what it lacks. For that the agent asks, with escalate: true.
      - {name: maven, commands: [mvn, ./mvnw], subcommands: [clean, compile, test-compile, test, package, verify], action: allow}
      - {name: gradle, commands: [gradle, ./gradlew], subcommands: [clean, classes, assemble, test, check, build], action: allow}
      - {name: tools, commands: [java, javac], action: allow}
  sandbox:
    hidden: ["**/.env", "**/.env.*", "!**/.env.example", "**/.netrc"]
  network:
    # Only an approved call reaches these, so a test can neither fetch nor upload.
    allow:
      - {host: repo.maven.apache.org, approvedOnly: true}
      - {host: repo1.maven.org, approvedOnly: true}
      - {host: plugins.gradle.org, approvedOnly: true}
      - {host: plugins-artifacts.gradle.org, approvedOnly: true}
  approvals: {timeout: 4h}
  tests:
    - {tool: edit_file, args: {path: src/main/java/App.java}, expect: allow}
    - {tool: write_file, args: {path: .github/workflows/ci.yaml}, expect: block}
    - {tool: read_file, args: {path: .env.production}, expect: block}
    - {tool: read_file, args: {path: .env.example}, expect: allow}
    - {tool: run_command, args: {command: "mvn -B -q clean test -Dtest=AppTest 2>&1 | tail -20"}, expect: allow}
    - {tool: run_command, args: {command: "./mvnw verify"}, expect: allow}
    - {tool: run_command, args: {command: "./gradlew test"}, expect: allow}
    - {tool: run_command, args: {command: "git add -A && git commit -m 'Fix the parser'"}, expect: allow}
    - {tool: run_command, args: {command: "mvn test", escalate: true}, expect: approve}
    - {tool: run_command, args: {command: "mvn dependency:resolve"}, expect: approve}
    - {tool: run_command, args: {command: "git reset --hard"}, expect: approve}
    - {tool: run_command, args: {command: "cp a ~/.profile"}, expect: approve}
    - {tool: run_command, args: {command: "git checkout -- ."}, expect: approve}
    - {tool: run_command, args: {command: "rm -rf src"}, expect: approve}
    - {tool: run_command, args: {command: "mvn clean deploy"}, expect: block}
    - {tool: run_command, args: {command: "./gradlew build publish"}, expect: block}
    - {tool: run_command, args: {command: "git push origin main"}, expect: block}
