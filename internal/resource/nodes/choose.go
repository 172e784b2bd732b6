package nodes

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// Choose returns the sandbox for a run's next pod. allowed lists the backends, the preferred one first, and is not
// empty. If all of them have failed on every node that the run can reach, Choose returns the causes instead.
//
// A node that has not been proved yet counts as one that works, so an unfinished proof causes no fallback.
func Choose(all []corev1.Node, run *v1alpha1.AgentRun, allowed []v1alpha1.Sandbox) (chosen Sandbox, causes string) {
	settings := cmp.Or(run.Spec.Pod, &v1alpha1.PodSettings{})
	var cluster, reachable, available []*corev1.Node
	for i := range all {
		node := &all[i]
		cluster = append(cluster, node)
		if !CanReach(settings, node) {
			continue
		}
		reachable = append(reachable, node)
		if Ready(node) && !node.Spec.Unschedulable {
			available = append(available, node)
		}
	}
	if len(reachable) == 0 {
		// An autoscaler may add a node. Guess that it will be like the others.
		return mostCommon(sandboxesOf(allowed[0]), cluster), ""
	}
	// The run's volume may be tied to the node that it last worked on.
	last := slices.DeleteFunc(slices.Clone(available), func(node *corev1.Node) bool { return node.Name != run.Status.NodeName })
	// One failed node may be an exception. After two, the nodes that have room are probably all like them.
	var left []*corev1.Node
	if failed := run.Status.FailedNodes; len(failed) >= 2 {
		left = slices.DeleteFunc(slices.Clone(available), func(node *corev1.Node) bool { return !slices.Contains(failed, node.Name) })
	}
	for _, pool := range [][]*corev1.Node{left, available, reachable} {
		for _, backend := range allowed {
			usable := slices.DeleteFunc(sandboxesOf(backend), func(s Sandbox) bool { return count(pool, s.Avoids) == len(pool) })
			if len(usable) > 0 {
				return mostCommon(usable, last, pool, cluster), ""
			}
		}
	}
	return "", causesOn(reachable[0], allowed)
}

// CanReach reports whether a run's node selector and tolerations admit a node. It leaves out Kubernetes' own taints,
// which say that a node is down, cordoned or under pressure for now.
func CanReach(settings *v1alpha1.PodSettings, node *corev1.Node) bool {
	repels := func(taint corev1.Taint) bool {
		tolerates := func(t corev1.Toleration) bool { return t.ToleratesTaint(logr.Discard(), &taint, true) }
		return taint.Effect != corev1.TaintEffectPreferNoSchedule && !strings.HasPrefix(taint.Key, "node.kubernetes.io/") &&
			!slices.ContainsFunc(settings.Tolerations, tolerates)
	}
	return labels.ValidatedSetSelector(settings.NodeSelector).Matches(labels.Set(node.Labels)) && !slices.ContainsFunc(node.Spec.Taints, repels)
}

func sandboxesOf(backend v1alpha1.Sandbox) []Sandbox {
	return slices.DeleteFunc(slices.Clone(Sandboxes), func(s Sandbox) bool { return s.Backend() != backend })
}

// mostCommon returns the sandbox that works on the most nodes of the first group. Later groups break a tie.
func mostCommon(candidates []Sandbox, groups ...[]*corev1.Node) Sandbox {
	return slices.MaxFunc(candidates, func(a, b Sandbox) int {
		for _, group := range groups {
			if difference := count(group, a.labelledOn) - count(group, b.labelledOn); difference != 0 {
				return difference
			}
		}
		return 0
	})
}

func count(group []*corev1.Node, matches func(*corev1.Node) bool) (n int) {
	for _, node := range group {
		if matches(node) {
			n++
		}
	}
	return n
}

func causesOn(node *corev1.Node, allowed []v1alpha1.Sandbox) string {
	record := Read(node)
	var causes []string
	for _, backend := range allowed {
		proof := record.Landlock
		if backend == v1alpha1.SandboxBubblewrap {
			proof = record.Bubblewrap()
		}
		causes = append(causes, fmt.Sprintf("%s on node %s: %s", backend, node.Name, proof.Message))
	}
	return strings.Join(causes, " ")
}
