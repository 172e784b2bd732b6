// Package notify tells people outside the cluster of Approvals, pull requests, and runs and batches that failed. It holds the
// receivers' configuration, the messages and their formats, and the sending.
package notify

import (
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/consolepath"
)

// Event is a kind of message.
type Event string

// The events.
const (
	ApprovalPending Event = "approval.pending"
	ApprovalDecided Event = "approval.decided"
	ApprovalExpired Event = "approval.expired"
	RunFailed       Event = "run.failed"
	RunPublished    Event = "run.published"
	BatchFailed     Event = "batch.failed"
)

var events = []Event{ApprovalPending, ApprovalDecided, ApprovalExpired, RunFailed, RunPublished, BatchFailed}

// Message is one notification, and the body of the json format. Within a version, fields are only ever added.
type Message struct {
	Type      Event     `json:"type"`
	Version   int       `json:"version"`
	ID        string    `json:"id"`
	Timestamp time.Time `json:"timestamp"`
	Data      notice    `json:"data"`
	// Link is the object's page in the console, if there is one.
	Link string `json:"link,omitempty"`

	// page is the path of that page.
	page string
}

// notice is the data of a message: all that leaves the cluster.
type notice interface {
	// slack returns the title and the blocks of a Slack message. The title holds no text from a model or a user.
	slack() (title string, blocks []object)
	// digestLine returns the notice's line in a Slack digest.
	digestLine() string
}

// EventOf returns what there is to tell of an Approval, a run or a batch, and when that happened. The event is empty if
// there is nothing to tell.
func EventOf(object metav1.Object) (Event, time.Time) {
	switch o := object.(type) {
	case *v1alpha1.Approval:
		return approvalEvent(o)
	case *v1alpha1.AgentRun:
		if o.Status.Phase == v1alpha1.RunFailed && o.Status.CompletionTime != nil && !isBatchItem(o) {
			return RunFailed, o.Status.CompletionTime.Time
		}
		if o.Status.Phase == v1alpha1.RunSucceeded && o.Status.CompletionTime != nil && o.Status.PullRequest.Published() && o.Status.PullRequest.URL != "" {
			return RunPublished, o.Status.CompletionTime.Time
		}
	case *v1alpha1.AgentBatch:
		if o.Status.Phase == v1alpha1.RunFailed && o.Status.CompletionTime != nil {
			return BatchFailed, o.Status.CompletionTime.Time
		}
	}
	return "", time.Time{}
}

func approvalEvent(a *v1alpha1.Approval) (Event, time.Time) {
	switch phase := a.Phase(); {
	case phase == v1alpha1.ApprovalPending && a.DeletionTimestamp == nil:
		return ApprovalPending, a.CreationTimestamp.Time
	case phase == v1alpha1.ApprovalExpired:
		return ApprovalExpired, a.Spec.Request.ExpiresAt.Time
	case a.Spec.Decision != "" && meta.IsStatusConditionTrue(a.Status.Conditions, v1alpha1.ConditionDecided):
		return ApprovalDecided, meta.FindStatusCondition(a.Status.Conditions, v1alpha1.ConditionDecided).LastTransitionTime.Time
	}
	return "", time.Time{}
}

// isBatchItem reports whether a batch created the run. The batch's message then stands for the run. Owner references do not
// show this, because deleting a batch with --cascade=orphan removes them. Labels alone do not, because copies keep them.
func isBatchItem(run *v1alpha1.AgentRun) bool {
	labels := run.Labels
	return labels[v1alpha1.BatchLabel] != "" && strings.HasSuffix(run.Name, "-"+labels[v1alpha1.ItemLabel]+"-"+labels[v1alpha1.TryLabel])
}

// NewMessage returns the message about an object for which EventOf returns an event. With details, the message also holds
// text from the task, the model and the approver.
func NewMessage(object metav1.Object, details bool) Message {
	event, at := EventOf(object)
	m := Message{Type: event, Version: 1, Timestamp: at.UTC()}
	// Standard Webhooks allows no dot in an ID.
	m.ID = strings.ReplaceAll(string(event), ".", "_") + "_" + string(object.GetUID())
	switch o := object.(type) {
	case *v1alpha1.Approval:
		m.page = consolepath.Approval(o.Namespace, o.Name)
		if event == ApprovalPending {
			m.ID, m.Data = "approval_"+string(o.UID), newQuestion(o, details)
		} else {
			m.Data = newAnswer(o, details)
		}
	case *v1alpha1.AgentRun:
		m.page = consolepath.Run(o.Namespace, o.Name)
		if event == RunPublished {
			m.Data = newPublishedRun(o)
		} else {
			m.Data = newFailedRun(o, details)
		}
	case *v1alpha1.AgentBatch:
		m.page, m.Data = consolepath.Batch(o.Namespace, o.Name), newFailedBatch(o, details)
	}
	return m
}
