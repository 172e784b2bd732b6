package policycmd

import (
	"fmt"
	"strings"

	"gatehouse.dev/gatehouse/internal/client/recorded"
	"gatehouse.dev/gatehouse/internal/client/replay"
	"gatehouse.dev/gatehouse/internal/plugin/terminal"
)

var replayAdvice = replay.Advice{
	Deps:             "; read the run from the cluster, or give --deps",
	Unnamed:          "; give only that one with -f",
	NoPolicy:         "; give --any-policy to judge it under yours",
	MissingPolicy:    ", which is not in the files; add it with -f, or give --any-policy",
	MissingGuardrail: ", and is not in the files; add it with -f",
}

// replayText returns the report for a terminal.
func replayText(r *replay.Report) string {
	var b strings.Builder
	for _, c := range r.Changes {
		fmt.Fprintf(&b, "%s: %s -> %s, %s\n", c.Direction, terminal.OneLine(string(c.From)), c.To, recorded.Count(c.Calls, "call"))
		fmt.Fprintf(&b, "  now: %s\n  was: %s\n", terminal.OneLine(c.Rule), terminal.OneLine(c.RecordedRule))
		writeExamples(&b, c.Group)
	}
	for _, u := range r.NotJudged {
		fmt.Fprintf(&b, "not judged: %s\n  why: %s\n", recorded.Count(u.Calls, "call"), terminal.OneLine(u.Reason))
		writeExamples(&b, u.Group)
	}
	b.WriteString(r.Notes(""))
	fmt.Fprintf(&b, "%s in %s: %d looser, %d stricter, %d unchanged, %d not judged\n",
		recorded.Count(r.Calls, "call"), recorded.Count(r.Runs, "run"), r.Looser, r.Stricter, r.Unchanged, r.Unjudged)
	return b.String()
}

func writeExamples(b *strings.Builder, g replay.Group) {
	for _, e := range g.Examples {
		where := e.Run + " " + e.Call
		if e.Note != "" {
			where += " (" + e.Note + ")"
		}
		fmt.Fprintf(b, "    %s\n", terminal.OneLine(where+": "+e.Tool+" "+e.Summary))
	}
	b.WriteString("\n")
}
