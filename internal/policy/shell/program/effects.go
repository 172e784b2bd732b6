package program

import "slices"

// Effects is a set of things that a command does besides reading.
type Effects uint16

// The effects, in the order of effectNames.
const (
	Delete Effects = 1 << iota
	Discard
	ForcePush
	Overwrite
	Permissions
	Privileged
	Disk
	Network
	Script
	Outside
)

var effectNames = []string{
	"delete", "discard", "forcePush", "overwrite", "permissions", "privileged", "disk", "network", "script", "outside",
}

// EffectNames lists the effects as a policy spells them.
func EffectNames() []string { return slices.Clone(effectNames) }

// EffectNamed returns the effect that has this name in a policy.
func EffectNamed(name string) (Effects, bool) {
	i := slices.Index(effectNames, name)
	if i < 0 {
		return 0, false
	}
	return 1 << i, true
}
