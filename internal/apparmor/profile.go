// Package apparmor holds the AppArmor profile that bubblewrap needs in the toolbox container, and loads it into a
// node's kernel. The runtimes' default profile forbids the mounts that a sandbox is built from.
package apparmor

import (
	_ "embed" // for the profile
	"strconv"
	"strings"
)

// ProfileName is the localhostProfile of the profile. Change its version whenever the profile changes.
const ProfileName = "gatehouse-bubblewrap-v1"

// ABI is a major version of AppArmor's policy language.
type ABI int

// The supported versions. A kernel does not restrict what a profile's version has no rule for, so a profile of version 3
// allows user namespaces without saying so.
const (
	ABI3 ABI = 3
	ABI4 ABI = 4
)

const version4Rules = `  userns,
  # AppArmor 3 does not restrict these.
  mqueue,
`

//go:embed profile.txt
var template string

// Profile returns the text of the profile. It does without text/template, which would enlarge the toolbox.
func Profile(abi ABI) string {
	rules := ""
	if abi >= ABI4 {
		rules = version4Rules
	}
	return strings.NewReplacer("$NAME", ProfileName, "$ABI", strconv.Itoa(int(abi)), "$VERSION_4_RULES\n", rules).Replace(template)
}
