package node

import (
	"maps"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/nodes"
)

// labelsFor returns a node's labels, brought up to date with its record.
func labelsFor(record nodes.Record, present map[string]string) map[string]string {
	labels := maps.Clone(present)
	needs := bubblewrapNeeds(record, present[v1alpha1.BubblewrapLabel])
	delete(labels, v1alpha1.BubblewrapLabel)
	if needs != "" {
		labels[v1alpha1.BubblewrapLabel] = needs
	}
	// Where one kind of bubblewrap pod works, the other is not proved, or is known to fail.
	other := map[string]nodes.Sandbox{v1alpha1.NeedsSeccomp: nodes.BubblewrapAppArmor, v1alpha1.NeedsAppArmor: nodes.BubblewrapSeccomp}[needs]
	for _, sandbox := range nodes.Sandboxes {
		delete(labels, sandbox.AvoidLabel())
		if sandbox == other || record.Proof(sandbox).Outcome == nodes.Failed {
			labels[sandbox.AvoidLabel()] = "true"
		}
	}
	return labels
}

// bubblewrapNeeds returns the value of v1alpha1.BubblewrapLabel, or "" for none. The present value stays until its proof
// fails, so that an upgrade moves no pod. That is safe, because each run's pod tests its own confinement too.
func bubblewrapNeeds(record nodes.Record, present string) string {
	switch {
	case record.Seccomp.Outcome == nodes.Passed:
		return v1alpha1.NeedsSeccomp
	case record.AppArmor.Outcome == nodes.Passed:
		return v1alpha1.NeedsAppArmor
	case present == v1alpha1.NeedsSeccomp && record.Seccomp.Outcome != nodes.Failed,
		present == v1alpha1.NeedsAppArmor && record.AppArmor.Outcome != nodes.Failed:
		return present
	default:
		return ""
	}
}
