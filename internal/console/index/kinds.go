package index

import (
	"maps"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/text"
)

// MaxPrompt is how many characters of a prompt, or of a request's parameter, a list keeps.
const MaxPrompt = 1000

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
	Requests         = Kind[*v1alpha1.AgentRequest]{source{resource: "agentrequests"}, trimRequest}
	PendingApprovals = Kind[*v1alpha1.Approval]{source{resource: "approvals", fields: "status.phase=" + string(v1alpha1.ApprovalPending)}, func(*v1alpha1.Approval) {}}
	Batches          = Kind[*v1alpha1.AgentBatch]{source{resource: "agentbatches"}, trimBatch}
	Schedules        = Kind[*v1alpha1.AgentSchedule]{source{resource: "agentschedules"}, func(*v1alpha1.AgentSchedule) {}}
	Templates        = Kind[*v1alpha1.AgentTemplate]{source{resource: "agenttemplates"}, trimTemplate}
	Policies         = Kind[*v1alpha1.ToolPolicy]{source{resource: "toolpolicies"}, func(*v1alpha1.ToolPolicy) {}}
)

// trimRun must keep what the overview sums up: spec.model.name, status.phase, status.usage and status.verdictsByRule.
func trimRun(run *v1alpha1.AgentRun) {
	spec, status := run.Spec, run.Status
	trimAnnotations(run)
	run.Spec = v1alpha1.AgentRunSpec{
		Prompt: text.Start(spec.Prompt, MaxPrompt), Model: v1alpha1.Model{Name: spec.Model.Name}, PolicyRef: spec.PolicyRef,
		Cancel: spec.Cancel, Suspend: spec.Suspend,
	}
	run.Status = v1alpha1.AgentRunStatus{
		Phase: status.Phase, Conditions: trimConditions(status.Conditions), Usage: status.Usage, VerdictsByRule: status.VerdictsByRule,
		PullRequest: status.PullRequest, StartTime: status.StartTime, CompletionTime: status.CompletionTime,
	}
}

func trimRequest(request *v1alpha1.AgentRequest) {
	trimAnnotations(request)
	if from := request.Spec.ContinueFrom; from != nil {
		from.Message = text.Start(from.Message, MaxPrompt)
	}
	if parameters := request.Spec.Parameters; parameters != nil && len(parameters.Raw) > MaxPrompt {
		var values map[string]any
		_ = utiljson.Unmarshal(parameters.Raw, &values) // The API allows only an object.
		for name, value := range values {
			if long, isText := value.(string); isText {
				values[name] = text.Start(long, MaxPrompt)
			}
		}
		parameters.Raw, _ = utiljson.Marshal(values) // They came from JSON.
	}
	status := &request.Status
	status.Conditions, status.Output, status.Result = trimConditions(status.Conditions), "", nil
}

func trimTemplate(t *v1alpha1.AgentTemplate) {
	run := v1alpha1.AgentRunSpec{Model: v1alpha1.Model{Name: t.Spec.Run.Model.Name}, PolicyRef: t.Spec.Run.PolicyRef}
	t.Spec = v1alpha1.AgentTemplateSpec{Description: t.Spec.Description, Run: run}
}

// trimAnnotations keeps only Gatehouse's own, as a template can put 256 KiB in another.
func trimAnnotations(object metav1.Object) {
	maps.DeleteFunc(object.GetAnnotations(), func(name, _ string) bool { return !strings.HasPrefix(name, "gatehouse.dev/") })
}

// trimConditions keeps what runstatus.FromConditions reads. The other conditions repeat the same message.
func trimConditions(conditions []metav1.Condition) (kept []metav1.Condition) {
	for _, c := range conditions {
		switch {
		case c.Type == v1alpha1.ConditionSucceeded:
			kept = append(kept, c)
		case (c.Type == v1alpha1.ConditionStuck || c.Type == v1alpha1.ConditionStalled) && c.Status == metav1.ConditionTrue:
			kept = append(kept, metav1.Condition{Type: c.Type, Status: c.Status})
		}
	}
	return kept
}

func trimBatch(b *v1alpha1.AgentBatch) {
	b.Spec = v1alpha1.AgentBatchSpec{Cancel: b.Spec.Cancel, Suspend: b.Spec.Suspend}
}
