# For a Python project: the agent reads, edits, runs the tests and commits by itself. It asks before
# it installs a dependency or discards work, and never pushes or publishes. See docs/tasks/projects.md.
apiVersion: gatehouse.dev/v1alpha1
kind: ToolPolicy
metadata: {name: python-project}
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
      - {name: processes, tools: [run_command, run_python], action: allow}   # and then the commands block decides
  commands:
    default: approve
    rules:
      - {name: no-push, commands: [git], subcommands: [push], action: block, message: "Commit, and leave pushing to CI."}
      - {name: no-upload, commands: [twine, ./setup.py], subcommands: [upload, "* upload", "* * upload"], action: block, message: Leave releases to CI.}
      - {name: no-publish, commands: [uv, poetry, pdm, hatch, flit], subcommands: [publish], action: block, message: Leave releases to CI.}
      - {name: no-privileges, effectsAny: [privileged, disk], action: block}
      - {name: read, readOnly: true, action: allow}
      - {name: discard, effectsAny: [discard], action: approve}
      - {name: outside, effectsAny: [outside], action: approve}
      - {name: remove-tree, commands: [rm], flagsAny: [-r], action: approve}
      - {name: sed-runs-program, commands: [sed], effectsAny: [script], action: approve}
      - {name: edit, commands: [mkdir, rmdir, touch, cp, mv, rm, sed, tee, chmod], action: allow}
      - {name: commit, commands: [git], subcommands: [add, commit, mv, stash, switch, checkout], action: allow}
      - {name: install, effectsAny: [network], action: approve}
      # These run code that the agent can write: only the sandbox bounds what that does.
      - {name: python, commands: [python, python3, venv], action: allow}
      - name: tools
        commands: [pytest, unittest, doctest, coverage, ruff, black, isort, flake8, pylint, mypy, sphinx-build]
        action: allow
      - {name: scripts, commands: [".venv/bin/*", "./*.py", "./*.sh", "bin/*", "scripts/*", "tests/*"], action: allow}
      - {name: runners, commands: [uv, poetry], subcommands: [run], action: allow}
  sandbox:
    hidden: ["**/.env", "**/.env.*", "!**/.env.example", "**/.netrc", "**/.pypirc"]
  network:
    # Only an approved call reaches these, so a test can neither fetch nor upload.
    allow:
      - {host: pypi.org, approvedOnly: true}
      - {host: files.pythonhosted.org, approvedOnly: true}
  approvals: {timeout: 4h}
  tests:
    - {tool: edit_file, args: {path: src/app.py}, expect: allow}
    - {tool: write_file, args: {path: .github/workflows/ci.yaml}, expect: block}
    - {tool: read_file, args: {path: .env.production}, expect: block}
    - {tool: read_file, args: {path: .env.example}, expect: allow}
    - {tool: run_command, args: {command: "python -m venv .venv"}, expect: allow}
    - {tool: run_command, args: {command: "python -m pytest -x 2>&1 | tail -20"}, expect: allow}
    - {tool: run_command, args: {command: ".venv/bin/pytest tests"}, expect: allow}
    - {tool: run_command, args: {command: "source .venv/bin/activate && pytest"}, expect: allow}
    - {tool: run_command, args: {command: "git add -A && git commit -m 'Fix the parser'"}, expect: allow}
    - {tool: run_command, args: {command: "pip install -r requirements.txt"}, expect: approve}
    - {tool: run_command, args: {command: "python -m pip install requests"}, expect: approve}
    - {tool: run_command, args: {command: ".venv/bin/pip install -e ."}, expect: approve}
    - {tool: run_command, args: {command: ".venv/bin/python -m pip install requests"}, expect: approve}
    - {tool: run_command, args: {command: "uv add requests"}, expect: approve}
    - {tool: run_command, args: {command: "git reset --hard"}, expect: approve}
    - {tool: run_command, args: {command: "cp a ~/.profile"}, expect: approve}
    - {tool: run_command, args: {command: "git checkout -- ."}, expect: approve}
    - {tool: run_command, args: {command: "rm -rf src"}, expect: approve}
    - {tool: run_command, args: {command: "python -m twine upload dist/*"}, expect: block}
    - {tool: run_command, args: {command: "python setup.py sdist bdist_wheel upload"}, expect: block}
    - {tool: run_command, args: {command: "uv publish"}, expect: block}
    - {tool: run_command, args: {command: "git push origin main"}, expect: block}
