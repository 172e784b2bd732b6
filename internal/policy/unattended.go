package policy

import "strings"

// unattendedSuffix ends the rule of a verdict that would have asked a person.
const unattendedSuffix = ", in an unattended run"

// NeedsPerson reports whether the call is blocked only because nobody can be asked about it.
func (v Verdict) NeedsPerson() bool {
	return v.Action == block && strings.HasSuffix(v.Rule, unattendedSuffix)
}

// Unattended reports whether the gate is that of a run in which nobody can be asked.
func (g *Gate) Unattended() bool { return g.unattended }
