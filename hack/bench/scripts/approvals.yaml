# Asks to change a file until the run reaches its turn limit. A run that only repeated one write would be stopped.
loop: true
turns:
  - calls: [{tool: write_file, args: {path: a.txt, content: a}}]
  - calls: [{tool: edit_file, args: {path: a.txt, old_text: a, new_text: b}}]
