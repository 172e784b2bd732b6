package command

import (
	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/policy/shell"
	"gatehouse.dev/gatehouse/internal/text"
)

// Finding is the verdict on a script.
type Finding struct {
	Action v1alpha1.Action
	// Field is what decided: commands.rules[2], commands.default or commands.unparseable. It is
	// commands alone if nothing in the script needed a rule.
	Field string
	// Message is the rule's own, if it has one.
	Message string
	// Part is the source text of the command that decided, cut to a bounded length.
	Part string
	// Reason, if there is one, says why Part cannot be known, or why a rule may or may not cover it.
	Reason string
}

// maxPart is about how many bytes of a command a finding repeats.
const maxPart = 300

// Judge returns the strictest finding on the parts of a script, and the first of several such.
func (r *Rules) Judge(script *shell.Script) Finding {
	var result Finding
	for i := range script.Commands {
		result.tighten(r.judge(&script.Commands[i]))
		if result.Action == v1alpha1.ActionBlock {
			break
		}
	}
	for i, part := range script.Unknowns {
		unknown := r.judgeUnknown(part)
		// Of equal findings, a rule's says the most, and the default's the least.
		if i == 0 && result.Field == r.fallback.Field && result.Action == unknown.Action {
			result = unknown
		}
		result.tighten(unknown)
	}
	if result.Action == "" {
		return Finding{Action: v1alpha1.ActionAllow, Field: "commands"}
	}
	result.Part, result.Reason = text.Cut(result.Part, maxPart), text.Cut(result.Reason, maxPart)
	return result
}

func (r *Rules) judgeUnknown(part shell.Unknown) Finding {
	f := r.unknown
	if part.Unread() {
		f = r.unread
	}
	f.Part, f.Reason = part.Source, part.Reason
	return f
}

// tighten replaces f with a stricter finding. The zero Finding is no finding.
func (f *Finding) tighten(other Finding) {
	if f.Action == "" || other.Action != "" && other.Action.StricterThan(f.Action) {
		*f = other
	}
}
