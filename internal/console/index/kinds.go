package index

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/text"
)

// maxPrompt is how many bytes of a prompt a list shows and searches.
const maxPrompt = 300

// Kind says which objects a list holds, and how much of each.
type Kind[T metav1.Object] struct {
	source
	// trim drops what no list shows, as one object may hold a megabyte.
	trim func(T)
}

type source struct{ resource, fields, labels string }

// The kinds of list.
var (
	Runs             = Kind[*v1alpha1.AgentRun]{source{resource: "agentruns"}, trimRun}
	PendingApprovals = Kind[*v1alpha1.Approval]{source{resource: "approvals", fields: "status.phase=" + string(v1alpha1.ApprovalPending)}, func(*v1alpha1.Approval) {}}
	Batches          = Kind[*v1alpha1.AgentBatch]{source{resource: "agentbatches"}, trimBatch}
	Schedules        = Kind[*v1alpha1.AgentSchedule]{source{resource: "agentschedules"}, func(*v1alpha1.AgentSchedule) {}}
	Templates        = Kind[*v1alpha1.AgentTemplate]{source{resource: "agenttemplates"}, func(*v1alpha1.AgentTemplate) {}}
	Policies         = Kind[*v1alpha1.ToolPolicy]{source{resource: "toolpolicies"}, func(*v1alpha1.ToolPolicy) {}}
)

// trimRun must keep what the overview sums up: spec.model.name, status.phase, status.usage and status.verdictsByRule.
func trimRun(run *v1alpha1.AgentRun) {
	spec := run.Spec
	run.Spec = v1alpha1.AgentRunSpec{Prompt: text.Cut(spec.Prompt, maxPrompt), Model: spec.Model, PolicyRef: spec.PolicyRef, Cancel: spec.Cancel, Suspend: spec.Suspend}
}

func trimBatch(b *v1alpha1.AgentBatch) {
	b.Spec = v1alpha1.AgentBatchSpec{Cancel: b.Spec.Cancel, Suspend: b.Spec.Suspend}
}
