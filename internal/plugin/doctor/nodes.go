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

// checkNodes returns a check for each node, and a summary. A problem on one node is only a warning, as other nodes can
// take runs.
func checkNodes(ctx context.Context, cluster *client.Client) (checks []Check) {
	const sandboxes checkName = "sandboxes"
	all, err := listLinuxNodes(ctx, cluster)
	if err != nil {
		return []Check{sandboxes.unknown(err)}
	}
	var bubblewrap, landlock, undecided int
	for i := range all {
		node, record := &all[i], nodes.Read(&all[i])
		checks = append(checks, checkNode(node, record))
		if !nodes.Ready(node) || node.Spec.Unschedulable {
			continue
		}
		switch outcome := record.Bubblewrap().Outcome; {
		case outcome == nodes.Passed:
			bubblewrap++
		case outcome != nodes.Failed && nodes.CanReach(&v1alpha1.PodSettings{}, node):
			undecided++
		}
		if record.Landlock.Outcome == nodes.Passed {
			landlock++
		}
	}
	message := fmt.Sprintf("of %d Linux nodes, %d can take runs under bubblewrap and %d under Landlock", len(all), bubblewrap, landlock)
	switch {
	case bubblewrap > 0:
		return append(checks, sandboxes.result(OK, message, ""))
	// Runs fall back to Landlock only once bubblewrap has failed on every available node that they can reach.
	case landlock > 0 && undecided == 0:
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
	// Most kernels are too old for Landlock, and where bubblewrap works no run needs to fall back.
	case bubblewrap.Outcome == nodes.Passed && (record.Landlock.Outcome == nodes.Passed || record.Landlock.Outcome == nodes.Failed):
		return name.result(OK, message, "")
	case bubblewrap.Outcome != nodes.Failed && record.Landlock.Outcome != nodes.Failed && bubblewrap.Message == "":
		return name.result(Warning, message, "Wait: the manager goes on trying.")
	}
	again := fmt.Sprintf("Once it is mended, have it proved at once with: kubectl annotate node %s %s-", node.Name, nodes.Annotation)
	return name.result(Warning, message, strings.TrimSpace(bubblewrapRemedy(record)+" "+again))
}

func describe(sandbox string, proof nodes.Proof) string {
	words := map[nodes.Outcome]string{nodes.Passed: " works", nodes.Failed: " failed", nodes.Pending: " is pending"}[proof.Outcome]
	if proof.Message == "" {
		return sandbox + words
	}
	return sandbox + words + ": " + strings.TrimSuffix(proof.Message, ".")
}
