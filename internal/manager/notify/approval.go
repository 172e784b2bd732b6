package notify

import (
	"fmt"
	"slices"
	"time"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/text"
)

// maxField bounds each text in a message, in bytes.
const maxField = 2500

func escaped(s string) string { return text.Cut(text.Name(s), maxField) }

// call is what each message about an Approval says. It omits the arguments and the preview, which RBAC protects.
type call struct {
	Namespace  string                `json:"namespace"`
	Approval   string                `json:"approval"`
	Run        string                `json:"run"`
	Batch      string                `json:"batch,omitempty"`
	Tool       string                `json:"tool"`
	Question   bool                  `json:"question,omitempty"`
	Summary    string                `json:"summary"`
	Reason     string                `json:"reason"`
	Rules      []v1alpha1.AskingRule `json:"rules,omitempty"`
	Requester  string                `json:"requester,omitempty"`
	Required   int32                 `json:"required,omitempty"`
	ApprovedBy []string              `json:"approvedBy,omitempty"`

	// Only a receiver with details gets these.
	Task       string `json:"task,omitempty"`
	Repository string `json:"repository,omitempty"`
	Item       string `json:"item,omitempty"`
	ModelSaid  string `json:"modelSaid,omitempty"`
}

func newCall(a *v1alpha1.Approval, details bool) call {
	request, about := &a.Spec.Request, &a.Spec.Request.Context
	c := call{
		Namespace: a.Namespace, Approval: a.Name, Run: request.Run, Batch: a.Labels[v1alpha1.BatchLabel],
		Tool: escaped(request.Tool), Summary: escaped(request.Summary), Reason: escaped(request.Reason), Question: request.Question != nil,
		Requester: escaped(about.Requester), Required: request.Required, ApprovedBy: slices.Clone(request.ApprovedBy),
	}
	for i, user := range c.ApprovedBy {
		c.ApprovedBy[i] = escaped(user)
	}
	for _, rule := range request.Rules {
		c.Rules = append(c.Rules, v1alpha1.AskingRule{Policy: escaped(rule.Policy), Rule: escaped(rule.Rule), Message: escaped(rule.Message)})
	}
	if details {
		c.Task, c.Repository, c.Item, c.ModelSaid = escaped(about.Task), escaped(about.Repository), escaped(about.Item), escaped(about.ModelSaid)
	}
	return c
}

// question is the notice of a pending Approval.
type question struct {
	call
	Approvers *v1alpha1.Approvers `json:"approvers,omitempty"`
	ExpiresAt time.Time           `json:"expiresAt"`
	Commands  commands            `json:"commands"`
}

type commands struct {
	Show          string `json:"show"`
	Approve       string `json:"approve,omitempty"`
	Reject        string `json:"reject,omitempty"`
	PluginApprove string `json:"pluginApprove,omitempty"`
	PluginReject  string `json:"pluginReject,omitempty"`
	Answer        string `json:"answer,omitempty"`
	PluginAnswer  string `json:"pluginAnswer,omitempty"`
}

func newQuestion(a *v1alpha1.Approval, details bool) question {
	plugin := func(d v1alpha1.Decision) string {
		return fmt.Sprintf("kubectl gatehouse %s -n %s %s", d, a.Namespace, a.Name)
	}
	q := question{
		call: newCall(a, details), Approvers: a.Spec.Request.Approvers, ExpiresAt: a.Spec.Request.ExpiresAt.UTC(),
		Commands: commands{
			Show:    showCommand(a.Namespace, "approval", a.Name),
			Approve: PatchCommand(a, v1alpha1.DecisionApprove), PluginApprove: plugin(v1alpha1.DecisionApprove),
			Reject: PatchCommand(a, v1alpha1.DecisionReject), PluginReject: plugin(v1alpha1.DecisionReject),
		},
	}
	if c := &q.Commands; q.Question {
		c.Approve, c.PluginApprove = "", ""
		c.Answer, c.PluginAnswer = AnswerCommand(a), fmt.Sprintf("kubectl gatehouse answer -n %s %s 'YOUR ANSWER'", a.Namespace, a.Name)
	}
	return q
}

// answer is the notice of an Approval that was decided or has expired.
type answer struct {
	call
	Phase     v1alpha1.ApprovalPhase `json:"phase"`
	DecidedBy string                 `json:"decidedBy,omitempty"`
	Grant     v1alpha1.Grant         `json:"grant,omitempty"`
	// Only a receiver with details gets the comment.
	Comment  string   `json:"comment,omitempty"`
	Commands commands `json:"commands"`
}

func newAnswer(a *v1alpha1.Approval, details bool) answer {
	n := answer{
		call: newCall(a, details), Phase: a.Phase(), DecidedBy: escaped(a.Spec.DecidedBy), Grant: a.Grant(),
		Commands: commands{Show: showCommand(a.Namespace, "approval", a.Name)},
	}
	if details {
		n.Comment = escaped(a.Spec.Comment)
	}
	return n
}

func showCommand(namespace, kind, name string) string {
	return fmt.Sprintf("kubectl -n %s get %s %s -o yaml", namespace, kind, name)
}

// PatchCommand is the plain kubectl command that gives a decision.
func PatchCommand(a *v1alpha1.Approval, decision v1alpha1.Decision) string {
	return fmt.Sprintf(`kubectl -n %s patch approval %s --type merge -p '{"spec":{"decision":"%s"}}'`, a.Namespace, a.Name, decision)
}

// AnswerCommand is the plain kubectl command that answers a model's question.
func AnswerCommand(a *v1alpha1.Approval) string {
	return fmt.Sprintf(`kubectl -n %s patch approval %s --type merge -p '{"spec":{"decision":"approve","comment":"YOUR ANSWER"}}'`, a.Namespace, a.Name)
}
