package command

import (
	"slices"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/policy/shell"
)

// AllowedByName returns the index of the rule that allows a script of one command, if that rule names its program.
func (r *Rules) AllowedByName(script *shell.Script) (index int, found bool) {
	finding := r.Judge(script)
	index = slices.IndexFunc(r.rules, func(candidate rule) bool { return candidate.field == finding.Field })
	return index, finding.Action == v1alpha1.ActionAllow && index >= 0 && r.rules[index].namesProgram(script.Commands[0].Name)
}
