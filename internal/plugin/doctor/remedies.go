package doctor

import (
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/internal/resource/nodes"
)

// bubblewrapRemedy says what to change on a node or in the chart so that bubblewrap works, or "" if it does not know.
func bubblewrapRemedy(record nodes.Record) string {
	// On a node with AppArmor the first proof always fails. If the second one ran, only its failure is of interest.
	message := record.Seccomp.Message
	if record.AppArmor.Cause == nodes.NotConfined {
		message = record.AppArmor.Message
	}
	shows := func(symptoms ...string) bool {
		return slices.ContainsFunc(symptoms, func(symptom string) bool { return strings.Contains(message, symptom) })
	}
	noAppArmor := record.AppArmor.Cause == nodes.NoAppArmor
	mounts, userns := shows("Failed to make / slave"), shows("namespace failed: Permission denied")
	ubuntu := shows("uid map", "RTM_NEWADDR: Operation not permitted")

	switch {
	case record.Bubblewrap().Outcome == nodes.Passed:
		return ""
	case ubuntu && noAppArmor:
		return "The kernel restricts user namespaces, as Ubuntu 24.04's does, and the node cannot give a pod an AppArmor profile, as in kind. " +
			"Set the sysctl kernel.apparmor_restrict_unprivileged_userns=0 on the machine, or boot it with Linux 6.12 or later, which has Landlock."
	case (mounts || userns) && noAppArmor:
		return "The node's own security policy, such as SELinux's, forbids mounts or user namespaces. Its audit log names the rule."
	case mounts:
		return "The pod's AppArmor profile forbids mounts. " + profileRemedy(record)
	case ubuntu || userns:
		return "The node restricts user namespaces, and the pod needs an AppArmor profile that grants userns. " + profileRemedy(record)
	case shows("No space left on device", "max_"):
		return "Raise the sysctl user.max_user_namespaces on the node. It is 0 on Bottlerocket, where it is among settings.kernel.sysctl."
	case shows("loopback:", "gVisor"):
		return "No sandbox is known to work under gVisor: use nodes with another runtime."
	default:
		return ""
	}
}

// profileRemedy says how to get a suitable AppArmor profile onto a node.
func profileRemedy(record nodes.Record) string {
	switch {
	case record.AppArmor.Cause == nodes.NotConfined:
		return "The profile that is loaded does not do: load the one in config/profiles for the node's version of AppArmor, and name it in toolbox.appArmorProfile."
	case record.With.InstallsAppArmor:
		return "The AppArmor installer brings one. If it does not, check the chart's nodeInstaller.nodeSelector and nodeInstaller.tolerations."
	default:
		return "Set the chart's nodeInstaller.appArmor.enabled=true, or load the profile in config/profiles yourself."
	}
}
