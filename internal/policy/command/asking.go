package command

import (
	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/policy/shell"
	"gatehouse.dev/gatehouse/internal/text"
)

// Asked is a part of a script that needs approval.
type Asked struct {
	Finding
	// Command is nil for a part that cannot be known.
	Command *shell.Command
}

// Asking returns each part of a script that needs approval: the commands in their order, and then the
// parts that cannot be known. It leaves out what is blocked, which Judge reports.
func (r *Rules) Asking(script *shell.Script) []Asked {
	var asked []Asked
	add := func(f Finding, c *shell.Command) {
		if f.Action == v1alpha1.ActionApprove {
			f.Part, f.Reason = text.Cut(f.Part, maxPart), text.Cut(f.Reason, maxPart)
			asked = append(asked, Asked{f, c})
		}
	}
	for i := range script.Commands {
		add(r.judge(&script.Commands[i]), &script.Commands[i])
	}
	for _, unknown := range script.Unknowns {
		add(r.judgeUnknown(unknown), nil)
	}
	return asked
}
