package doctor

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/resource/nodes"
)

const loadAppArmor = "Set the chart's nodeInstaller.appArmor.enabled=true, or load the profile in config/profiles yourself."

// remedies maps a phrase in bubblewrap's error to its remedy. The first match is used.
var remedies = []struct{ symptom, remedy string }{
	{"Failed to make / slave", "The runtime's AppArmor profile forbids mounts. " + loadAppArmor},
	{"uid map", "The node restricts user namespaces, as Ubuntu 24.04 does, and the pod needs an AppArmor profile that grants userns. " + loadAppArmor},
	{"RTM_NEW", "The node restricts user namespaces, as Ubuntu 24.04 does, and the pod needs an AppArmor profile that grants userns. " + loadAppArmor +
		" Under gVisor this cannot be mended: use another runtime."},
	{"No space left on device", raiseNamespaceLimit},
	{"max_", raiseNamespaceLimit},
	{"gVisor", "No sandbox is known to work under gVisor: use nodes with another runtime."},
}

const raiseNamespaceLimit = "Raise the sysctl user.max_user_namespaces on the node. It is 0 on Bottlerocket, where it is among settings.kernel.sysctl."

// checkNodes returns a check for each node, and a summary. A problem on one node is only a warning, as other nodes can
// take runs.
func checkNodes(ctx context.Context, cluster *client.Client) (checks []Check) {
	const sandboxes checkName = "sandboxes"
	all, err := list[corev1.Node](ctx, cluster, corev1.SchemeGroupVersion.WithResource("nodes"), corev1.LabelOSStable+"=linux")
	if err != nil {
		return []Check{sandboxes.unknown(err)}
	}
	var bubblewrap, landlock, failed int
	for i := range all {
		node, record := &all[i], nodes.Read(&all[i])
		checks = append(checks, checkNode(node, record))
		if record.Bubblewrap().Outcome == nodes.Failed {
			failed++
		}
		if !nodes.Ready(node) || node.Spec.Unschedulable {
			continue
		}
		if record.Bubblewrap().Outcome == nodes.Passed && node.Labels[v1alpha1.BubblewrapLabel] != "" {
			bubblewrap++
		}
		if record.Landlock.Outcome == nodes.Passed {
			landlock++
		}
	}
	message := fmt.Sprintf("of %d Linux nodes, %d can take runs under bubblewrap and %d under Landlock", len(all), bubblewrap, landlock)
	switch {
	case bubblewrap > 0:
		return append(checks, sandboxes.result(OK, message, ""))
	// Runs fall back to Landlock only once bubblewrap has failed on every node.
	case landlock > 0 && failed == len(all):
		return append(checks, sandboxes.result(Warning, message, "Only runs whose sandbox.backends allow Landlock can work. For the others, mend a node."))
	default:
		return append(checks, sandboxes.result(Failed, message, "Mend or add a Linux node, or wait for the proofs that are pending."))
	}
}

func checkNode(node *corev1.Node, record nodes.Record) Check {
	name, bubblewrap := checkName("node "+node.Name), record.Bubblewrap()
	switch {
	case !nodes.Ready(node):
		return name.result(Warning, "it is not ready", "See why with: kubectl describe node "+node.Name)
	case node.Spec.Unschedulable:
		return name.result(Warning, "it is cordoned", "To let it take runs: kubectl uncordon "+node.Name)
	case bubblewrap.Outcome == "":
		return name.result(Warning, "it has not been proved", "The manager proves each node. Check that it runs, and its log.")
	}
	message := describe("bubblewrap", bubblewrap) + "; " + describe("Landlock", record.Landlock)
	switch {
	case bubblewrap.Outcome == nodes.Passed && record.Landlock.Outcome == nodes.Passed:
		return name.result(OK, message, "")
	case bubblewrap.Outcome != nodes.Failed && record.Landlock.Outcome != nodes.Failed && bubblewrap.Message == "":
		return name.result(Warning, message, "Wait: the manager goes on trying.")
	}
	remedy := fmt.Sprintf("Once it is mended, have it proved at once with: kubectl annotate node %s %s-", node.Name, nodes.Annotation)
	for _, known := range remedies {
		if strings.Contains(bubblewrap.Message, known.symptom) {
			return name.result(Warning, message, known.remedy+" "+remedy)
		}
	}
	return name.result(Warning, message, remedy)
}

func describe(sandbox string, proof nodes.Proof) string {
	words := map[nodes.Outcome]string{nodes.Passed: " works", nodes.Failed: " failed", nodes.Pending: " is pending"}[proof.Outcome]
	if proof.Message == "" {
		return sandbox + words
	}
	return sandbox + words + ": " + strings.TrimSuffix(proof.Message, ".")
}
