package notify

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// failed is what the notices of a failed run and of a failed batch share.
type failed struct {
	Namespace string `json:"namespace"`
	Schedule  string `json:"schedule,omitempty"`
	Requester string `json:"requester,omitempty"`
	Reason    string `json:"reason"`
	// Only a receiver with details gets the message, which may quote the model or the output of a command.
	Message  string   `json:"message,omitempty"`
	Commands commands `json:"commands"`
}

func newFailed(kind string, object metav1.Object, conditions []metav1.Condition, details bool) failed {
	f := failed{
		Namespace: object.GetNamespace(), Schedule: object.GetLabels()[v1alpha1.ScheduleLabel],
		Requester: escaped(object.GetAnnotations()[v1alpha1.CreatorAnnotation]),
		Commands:  commands{Show: showCommand(object.GetNamespace(), kind, object.GetName())},
	}
	if ended := meta.FindStatusCondition(conditions, v1alpha1.ConditionSucceeded); ended != nil {
		f.Reason = escaped(ended.Reason)
		if details {
			f.Message = escaped(ended.Message)
		}
	}
	return f
}

type failedRun struct {
	failed
	Run         string       `json:"run"`
	PullRequest *pullRequest `json:"pullRequest,omitempty"`
}

func newFailedRun(run *v1alpha1.AgentRun, details bool) failedRun {
	return failedRun{failed: newFailed("agentrun", run, run.Status.Conditions, details), Run: run.Name, PullRequest: pullRequestOf(run)}
}

type failedBatch struct {
	failed
	Batch string     `json:"batch"`
	Items itemCounts `json:"items"`
}

type itemCounts struct {
	Total     int32 `json:"total"`
	Succeeded int32 `json:"succeeded"`
	Failed    int32 `json:"failed"`
}

func newFailedBatch(b *v1alpha1.AgentBatch, details bool) failedBatch {
	return failedBatch{
		failed: newFailed("agentbatch", b, b.Status.Conditions, details), Batch: b.Name,
		Items: itemCounts{Total: b.Status.Total, Succeeded: b.Status.Succeeded, Failed: b.Status.Failed},
	}
}
