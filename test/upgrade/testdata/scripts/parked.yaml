turns:
  - calls: [{tool: run_command, args: {command: mkdir -p out; echo first >> out/log}}]
  # The run is parked here during the upgrade.
  - calls: [{tool: run_command, args: {command: echo approved >> out/log, escalate: true}}]
  # This command keeps the new pod until the test has seen its image.
  - calls: [{tool: run_command, args: {command: "touch started; until test -e released; do sleep 0.2; done", timeout_seconds: 1200}}]
  - say: done
