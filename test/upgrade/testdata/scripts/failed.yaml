turns:
  - calls: [{tool: run_command, args: {command: mkdir -p out; echo first >> out/log}}]
  - fail: {status: 400, message: The model refuses.}
