# Asks to write a file until the run reaches its turn limit.
loop: true
turns:
  - calls: [{tool: write_file, args: {path: a.txt, content: a}}]
