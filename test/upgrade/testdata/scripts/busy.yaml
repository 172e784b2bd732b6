turns:
  # This command runs during the upgrade.
  - calls:
      - tool: run_command
        args:
          command: mkdir -p out; echo started >> out/log; touch started; until test -e released; do sleep 0.2; done; echo ended >> out/log
          timeout_seconds: 1200
  # The old agent asks the new manager for this approval.
  - calls: [{tool: run_command, args: {command: echo approved >> out/log, escalate: true}}]
  - say: done
