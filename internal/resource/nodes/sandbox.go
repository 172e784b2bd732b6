package nodes

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// Sandbox is a backend together with the profiles that a pod names for it. No pod suits both kinds of node: the kubelet
// refuses an AppArmor profile where there is no AppArmor, and bubblewrap fails without one where there is.
type Sandbox string

// The sandboxes.
const (
	BubblewrapSeccomp  Sandbox = "bubblewrap-seccomp"
	BubblewrapAppArmor Sandbox = "bubblewrap-apparmor"
	Landlock           Sandbox = "landlock"
)

// Sandboxes lists all sandboxes. Of those with one backend, the first is tried first.
var Sandboxes = []Sandbox{BubblewrapSeccomp, BubblewrapAppArmor, Landlock}

// Backend returns what confines the sandbox's processes.
func (s Sandbox) Backend() v1alpha1.Sandbox {
	if s == Landlock {
		return v1alpha1.SandboxLandlock
	}
	return v1alpha1.SandboxBubblewrap
}

// AvoidLabel returns the label of the nodes that pods with this sandbox keep off. Pods require that it is absent, and
// require no label to be present, because an autoscaler adds a node only if the pod fits it as it will be at its birth.
func (s Sandbox) AvoidLabel() string { return "gatehouse.dev/no-" + string(s) }

// Avoids reports whether pods with this sandbox keep off a node.
func (s Sandbox) Avoids(node *corev1.Node) bool {
	_, labelled := node.Labels[s.AvoidLabel()]
	return labelled
}

// labelledOn reports whether a node's v1alpha1.BubblewrapLabel names this sandbox.
func (s Sandbox) labelledOn(node *corev1.Node) bool {
	return "bubblewrap-"+node.Labels[v1alpha1.BubblewrapLabel] == string(s)
}

// Proof returns the part of the record that is about a sandbox.
func (r *Record) Proof(s Sandbox) *Proof {
	switch s {
	case BubblewrapSeccomp:
		return &r.Seccomp
	case BubblewrapAppArmor:
		return &r.AppArmor
	default:
		return &r.Landlock
	}
}

// ProvedBy reports whether the sandbox had passed its proof on a node by some time.
func (s Sandbox) ProvedBy(node *corev1.Node, when time.Time) bool {
	record := Read(node)
	proof := record.Proof(s)
	return proof.Outcome == Passed && !proof.Time.After(when)
}
