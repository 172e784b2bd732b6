# What the scripted model does in the demo. It meets each of the policy's three verdicts.
turns:
  - say: I will look at the data first.
    calls:
      - {tool: run_command, args: {command: cat sales.csv}}
  - say: There is no shell here, so I will use Python.
    calls:
      - tool: run_python
        args:
          code: |
            import collections, csv
            totals = collections.Counter()
            for row in csv.DictReader(open("sales.csv")):
                totals[row["region"]] += int(row["amount"])
            with open("out/report.md", "w") as report:
                print("| Region | Sales |\n|---|---|", file=report)
                for region, total in totals.most_common():
                    print(f"| {region} | {total} |", file=report)
  - calls:
      - {tool: write_file, args: {path: out/method.md, content: "Amounts in sales.csv, summed by region.\n"}}
      - {tool: edit_file, args: {path: README.md, old_text: "# Sales\n", new_text: "# Sales\n\nSee out/report.md.\n"}}
  - when: did not run
    say: East leads with 210. The table is in out/report.md. I was not allowed to change README.md.
  - say: East leads with 210. The table is in out/report.md, and README.md points to it.
