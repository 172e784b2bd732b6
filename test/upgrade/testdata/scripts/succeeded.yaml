turns:
  - calls: [{tool: run_command, args: {command: mkdir -p out; echo first >> out/log}}]
  - calls: [{tool: write_file, args: {path: out/report.md, content: "# Größe\n"}}]
  - say: The report is written.
