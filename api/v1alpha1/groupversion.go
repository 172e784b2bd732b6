// Package v1alpha1 holds the kinds of the gatehouse.dev API group. It depends on no client library,
// so that other modules can import it cheaply.
//
// +kubebuilder:object:generate=true
// +groupName=gatehouse.dev
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// The kinds in this group.
const (
	AgentRunKind          = "AgentRun"
	AgentBatchKind        = "AgentBatch"
	AgentScheduleKind     = "AgentSchedule"
	AgentTemplateKind     = "AgentTemplate"
	AgentRequestKind      = "AgentRequest"
	ApprovalKind          = "Approval"
	ToolPolicyKind        = "ToolPolicy"
	ClusterToolPolicyKind = "ClusterToolPolicy"
)

// RunLabel holds the name of the AgentRun on everything that the run owns.
const RunLabel = "gatehouse.dev/run"

// BubblewrapLabel is on each node where bubblewrap was proved to work. Its value says which profiles
// a pod needs to use bubblewrap on that node.
const BubblewrapLabel = "gatehouse.dev/bubblewrap"

// The values of BubblewrapLabel.
const (
	// NeedsSeccomp is for a node that needs only the seccomp profile.
	NeedsSeccomp = "seccomp"
	// NeedsAppArmor is for a node that needs the AppArmor profile too.
	NeedsAppArmor = "apparmor"
)

// CreatorAnnotation holds the authenticated user who created a run, a batch or a request, or last changed a
// schedule's template. It is stamped at admission, is handed down to runs, and cannot be supplied or changed.
const CreatorAnnotation = "gatehouse.dev/creator"

// OriginAnnotation holds the batch, item, schedule, request and template for which the manager created a run or a batch,
// as a list of labels. Unlike the labels themselves, no user can set or change it.
const OriginAnnotation = "gatehouse.dev/origin"

// CancelledByAnnotation holds the authenticated user who cancelled a run or a batch. It is stamped at admission, and is
// handed down to a batch's runs. It is missing if the manager was down at the time.
const CancelledByAnnotation = "gatehouse.dev/cancelled-by"

// GroupVersion identifies this API.
var GroupVersion = schema.GroupVersion{Group: "gatehouse.dev", Version: "v1alpha1"}

// AddToScheme registers the kinds with a scheme.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&AgentRun{}, &AgentRunList{},
		&AgentBatch{}, &AgentBatchList{},
		&AgentSchedule{}, &AgentScheduleList{},
		&AgentTemplate{}, &AgentTemplateList{},
		&AgentRequest{}, &AgentRequestList{},
		&Approval{}, &ApprovalList{},
		&ToolPolicy{}, &ToolPolicyList{},
		&ClusterToolPolicy{}, &ClusterToolPolicyList{},
	)
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
