turns:
  - calls: [{tool: run_command, args: {command: mkdir -p out; echo first >> out/log}}]
  # The run waits here, in its pod, during the upgrade.
  - calls: [{tool: run_command, args: {command: echo approved >> out/log, escalate: true}}]
  - say: done
