package repository

import "gatehouse.dev/gatehouse/internal/policy"

// RestrictionsOf returns the paths that a gate hides or protects, even from approved calls.
func RestrictionsOf(gate *policy.Gate) Restrictions {
	return Restrictions{Hidden: gate.Hidden(), Regions: gate.Regions(true), Rules: gate.GlobRules(nil)}
}
