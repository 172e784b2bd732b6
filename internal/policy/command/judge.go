package command

import (
	"slices"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/policy/shell"
	"gatehouse.dev/gatehouse/internal/text"
)

// Finding is the verdict on a script.
type Finding struct {
	Action v1alpha1.Action
	// Field is the field that decided: commands.rules[2], commands.default or commands.unparseable. It is just
	// "commands" if nothing in the script needed a rule.
	Field string
	// Message is the message of the rule that decided, if it has one.
	Message string
	// Part is the source text of the command that decided, cut to a bounded length.
	Part string
	// Reason says why Part cannot be analysed, or why it is uncertain whether a rule covers Part. It may be empty.
	Reason string
}

// maxPart is roughly how many bytes of a command a finding quotes.
const maxPart = 300

// Judge returns the strictest finding on the parts of a script. Among equally strict findings it returns the first.
func (r *Rules) Judge(script *shell.Script) Finding {
	var result Finding
	for i := range script.Commands {
		result.keepStricter(r.judge(&script.Commands[i]))
		if result.Action == v1alpha1.ActionBlock {
			break
		}
	}
	for i, part := range script.Unknowns {
		unknown := r.judgeUnknown(part)
		// Among equally strict findings, an unknown part explains more than the default does, and less than a rule.
		if i == 0 && result.Field == r.fallback.Field && result.Action == unknown.Action {
			result = unknown
		}
		result.keepStricter(unknown)
	}
	if result.Action == "" {
		return Finding{Action: v1alpha1.ActionAllow, Field: "commands"}
	}
	result.Part, result.Reason = text.Cut(result.Part, maxPart), text.Cut(result.Reason, maxPart)
	return result
}

func (r *Rules) judgeUnknown(part shell.Unknown) Finding {
	f := r.unknown
	if part.OverLimit() {
		f = r.overLimit
	}
	f.Part, f.Reason = part.Source, part.Reason
	return f
}

// keepStricter replaces f with other if other is stricter. The zero Finding is laxer than any finding.
func (f *Finding) keepStricter(other Finding) {
	if f.Action == "" || other.Action != "" && other.Action.StricterThan(f.Action) {
		*f = other
	}
}

// Asked is a part of a script that needs approval.
type Asked struct {
	Finding
	// Command is nil for a part that cannot be analysed.
	Command *shell.Command
}

// Asking returns the parts of a script that need approval: the commands in order, and then the parts that cannot be
// analysed. It leaves out blocked parts, which Judge reports.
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

// AllowedByName returns the index of the rule that allows a script of one command, if that rule names its program.
func (r *Rules) AllowedByName(script *shell.Script) (index int, found bool) {
	finding := r.Judge(script)
	index = slices.IndexFunc(r.rules, func(candidate rule) bool { return candidate.field == finding.Field })
	return index, finding.Action == v1alpha1.ActionAllow && index >= 0 && r.rules[index].namesProgram(script.Commands[0].Name)
}
