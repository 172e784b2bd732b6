package auditcmd

import (
	"cmp"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client/approvalview"
	"gatehouse.dev/gatehouse/internal/client/spreadsheet"
	"gatehouse.dev/gatehouse/internal/plugin/terminal"
	"gatehouse.dev/gatehouse/internal/text"
)

// record is one decision, as the command prints it.
type record struct {
	DecidedAt time.Time         `json:"decidedAt"`
	AskedAt   time.Time         `json:"askedAt"`
	Namespace string            `json:"namespace"`
	Approval  string            `json:"approval"`
	Decision  v1alpha1.Decision `json:"decision"`
	DecidedBy string            `json:"decidedBy"`
	Requester string            `json:"requester"`
	// Scope is what the approval counted for, which may be less than the person asked. RunScope describes the scope run.
	Scope    v1alpha1.Scope `json:"scope,omitempty"`
	RunScope string         `json:"runScope,omitempty"`
	Edited   bool           `json:"edited"`
	// Required is how many people had to approve, and ApprovedBy lists those who had before.
	Required   int32    `json:"required"`
	ApprovedBy []string `json:"approvedBy,omitempty"`

	Run        string `json:"run"`
	Batch      string `json:"batch,omitempty"`
	Schedule   string `json:"schedule,omitempty"`
	Repository string `json:"repository,omitempty"`
	Tool       string `json:"tool"`
	// Question says that the model asked a person. The Comment of an approval is then the answer.
	Question bool `json:"question,omitempty"`
	// Summary is that of the edited call, if there is one.
	Summary string `json:"summary"`
	Reason  string `json:"reason"`
	Comment string `json:"comment,omitempty"`

	Arguments json.RawMessage `json:"arguments"`
	// ArgumentsExact is false if Arguments are cut or escaped.
	ArgumentsExact  bool            `json:"argumentsExact"`
	ArgumentsDigest string          `json:"argumentsDigest"`
	EditedArguments json.RawMessage `json:"editedArguments,omitempty"`
}

func recordOf(a *v1alpha1.Approval) record {
	request := &a.Spec.Request
	r := record{
		DecidedAt: a.DecisionTime().UTC(), AskedAt: a.CreationTimestamp.UTC(), Namespace: a.Namespace, Approval: a.Name,
		Decision: a.Spec.Decision, DecidedBy: a.Spec.DecidedBy, Requester: a.Requester(),
		Required: max(request.Required, 1), ApprovedBy: request.ApprovedBy,
		Run: request.Run, Batch: a.Labels[v1alpha1.BatchLabel], Schedule: a.Labels[v1alpha1.ScheduleLabel], Repository: request.Context.Repository,
		Tool: request.Tool, Summary: text.Cut(approvalview.Summary(a), terminal.MaxField), Reason: request.Reason, Comment: a.Spec.Comment,
		Question: request.Question != nil, Arguments: request.Arguments.Raw, ArgumentsExact: request.ExactArguments == nil, ArgumentsDigest: request.ArgumentsDigest,
	}
	switch a.Grant() {
	case v1alpha1.GrantRun:
		r.Scope, r.RunScope = v1alpha1.ScopeRun, request.RunScope
	case v1alpha1.GrantEdited:
		r.Scope, r.Edited, r.EditedArguments = v1alpha1.ScopeOnce, true, a.Spec.EditedArguments.Raw
	case v1alpha1.GrantOnce:
		r.Scope = v1alpha1.ScopeOnce
	}
	return r
}

// outcome returns the decision as the table shows it.
func (r *record) outcome() string {
	switch {
	case r.Question && r.Decision == v1alpha1.DecisionReject:
		return "declined"
	case r.Question:
		return "answered"
	case r.Decision == v1alpha1.DecisionReject:
		return "rejected"
	case r.Edited:
		return "approved as edited"
	case r.Required > 1:
		return fmt.Sprintf("approved, %d of %d", len(r.ApprovedBy)+1, r.Required)
	}
	return "approved"
}

// toTable has the model's text in the last column, where it cannot pass for another.
func toTable(records []record, withNamespace bool) string {
	if len(records) == 0 {
		return ""
	}
	var b strings.Builder
	table := tabwriter.NewWriter(&b, 0, 0, 3, ' ', 0)
	row := func(namespace string, cells ...string) {
		if withNamespace {
			cells = append([]string{namespace}, cells...)
		}
		for i, cell := range cells {
			cells[i] = cmp.Or(text.Cut(text.Name(cell), terminal.MaxCell), "-")
		}
		_, _ = fmt.Fprintln(table, strings.Join(cells, "\t")) // A strings.Builder does not fail.
	}
	row("NAMESPACE", "DECIDED", "WAITED", "BY", "DECISION", "SCOPE", "REQUESTER", "APPROVAL", "TOOL", "CALL")
	for _, r := range records {
		waited := max(0, r.DecidedAt.Sub(r.AskedAt)).String()
		row(r.Namespace, r.DecidedAt.Local().Format(time.RFC3339), waited, r.DecidedBy, r.outcome(), string(r.Scope), r.Requester, r.Approval, r.Tool, r.Summary)
	}
	_ = table.Flush()
	return b.String()
}

func toCSV(records []record) string {
	rows := [][]string{{
		"decidedAt", "askedAt", "namespace", "approval", "decision", "decidedBy", "requester", "scope", "runScope", "edited", "required", "approvedBy",
		"run", "batch", "schedule", "repository", "tool", "summary", "reason", "comment", "arguments", "argumentsExact", "argumentsDigest", "editedArguments",
	}}
	cell := spreadsheet.TextCell
	for _, r := range records {
		arguments := cell(string(r.Arguments))
		rows = append(rows, []string{
			r.DecidedAt.Format(time.RFC3339), r.AskedAt.Format(time.RFC3339), cell(r.Namespace), cell(r.Approval), cell(string(r.Decision)),
			cell(r.DecidedBy), cell(r.Requester), string(r.Scope), cell(r.RunScope), strconv.FormatBool(r.Edited),
			strconv.Itoa(int(r.Required)), cell(strings.Join(r.ApprovedBy, ", ")),
			cell(r.Run), cell(r.Batch), cell(r.Schedule), cell(r.Repository), cell(r.Tool), cell(r.Summary), cell(r.Reason), cell(r.Comment),
			// A cell may be cut or escaped too.
			arguments, strconv.FormatBool(r.ArgumentsExact && arguments == string(r.Arguments)), cell(r.ArgumentsDigest), cell(string(r.EditedArguments)),
		})
	}
	var b strings.Builder
	_ = csv.NewWriter(&b).WriteAll(rows) // A strings.Builder does not fail.
	return b.String()
}
