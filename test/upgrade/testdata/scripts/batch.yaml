turns:
  # The third item waits here during the upgrade, and so the fourth has not started.
  - when: third
    calls: [{tool: write_file, args: {path: out/note, content: approved}}]
  - calls: [{tool: run_command, args: {command: mkdir -p out; echo once >> out/log}}]
  - say: "Visited {{ .Prompt }}"
