turns:
  - calls: [{tool: set_deps}]
  # This call is approved for the whole run before the upgrade.
  - calls: [{tool: write_file, args: {path: out/before, content: draft}}]
  # The run is parked here during the upgrade.
  - calls: [{tool: edit_file, args: {path: out/before, old_text: draft, new_text: final}}]
  - calls: [{tool: write_file, args: {path: out/after, content: unasked}}, {tool: save_deps}]
  - say: done
