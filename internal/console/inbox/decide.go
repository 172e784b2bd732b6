package inbox

import (
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/runtime"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/client/approvalview"
	"gatehouse.dev/gatehouse/internal/console/view"
	"gatehouse.dev/gatehouse/internal/console/web"
	"gatehouse.dev/gatehouse/internal/text"
)

// The values of the field "action". These decide:
const (
	actionApprove     = "approve"
	actionApproveRun  = "approve-run"
	actionApproveEdit = "approve-edit"
	actionAnswer      = "answer"
	actionReject      = "reject"
)

// These only lead to another step of the form:
const (
	actionEdit    = "edit"
	actionEditAll = "edit-all"
	actionReview  = "review"
	actionDiscard = "discard"
)

const (
	// maxComment is the CRD's limit, in characters.
	maxComment = 8192
	maxSummary = 120
)

var (
	errNoAction = web.BadInput("nothing was decided, as the form named no action that fits this call; press one of the buttons")
	errTooLate  = errors.New("nothing was changed, as this Approval no longer waits for a decision")
)

func submitApproval(r *web.Request) (web.Response, error) {
	if r.Field("uid") == "" {
		return nil, web.BadInput("nothing was decided, as the form names no Approval; open the page again")
	}
	p, err := readApproval(r, r.Field("uid"))
	if err == nil && p.isOpen() {
		var notice string
		notice, err = p.act(r)
		if notice != "" {
			// The inbox has no button that decides, so a second tap can do no harm there.
			return web.Redirect{To: p.inboxURL, Notice: notice}, nil
		}
		if errors.As(err, &client.NotPendingError{}) {
			p, err = readApproval(r, p.uid)
		}
	}
	p.comment, p.option, p.err = r.Field("comment"), r.Field("option"), err
	if !p.isOpen() {
		p.kept = typedFields(r, p.approval)
	}
	switch {
	case err != nil:
		return p.response(r, web.StatusOf(err)), nil
	case !p.isOpen():
		p.err = errTooLate
		return p.response(r, http.StatusConflict), nil
	}
	return p.response(r, http.StatusOK), nil
}

// act records a decision and returns its notice, or else moves the page to the form's next step.
func (p *approvalPage) act(r *web.Request) (notice string, err error) {
	action := r.Field("action")
	switch action {
	case actionDiscard:
		return "", nil
	case actionEdit, actionEditAll, actionReview:
		return "", p.editStep(r, action)
	}
	d, err := p.call.decision(r, action)
	if err == nil {
		err = r.Client.Decide(r.Context(), p.approval, d)
	}
	if err == nil {
		return noticeOf(p.approval, d), nil
	}
	if action == actionApproveEdit {
		p.editor, _ = newEditor(p.call, []byte(r.Field("edited")), false) // Only a form that no page made fails here.
	}
	return "", err
}

func (c *call) decision(r *web.Request, action string) (client.Decision, error) {
	d := client.Decision{Decision: v1alpha1.DecisionApprove, Comment: strings.TrimSpace(r.Field("comment"))}
	var err error
	switch question := c.question(); {
	case action == actionReject:
		d.Decision = v1alpha1.DecisionReject
		return d, checkComment(d.Comment)
	case question != nil && action == actionAnswer:
		d.Comment, err = answerOf(question, r.Field("option"), d.Comment)
	case question != nil:
		err = errNoAction
	case action == actionApproveRun && c.Spec.Request.RunScope != "":
		d.Scope = v1alpha1.ScopeRun
	case action == actionApproveEdit:
		d.EditedArguments = []byte(r.Field("edited"))
		err = c.checkEdit(d.EditedArguments)
	case action != actionApprove:
		err = errNoAction
	}
	if err != nil {
		return d, err
	}
	if err := checkComment(d.Comment); err != nil {
		return d, err
	}
	return d, c.checkApproval(r.Field("digest"))
}

// answerOf joins the chosen option, given by its index, and what the person wrote.
func answerOf(q *v1alpha1.Question, option, written string) (string, error) {
	chosen := optionAt(q, option)
	switch {
	case chosen == "" && written == "":
		return "", web.BadInput("the answer is blank; choose an option, write an answer, or decline")
	case chosen == "":
		return q.Resolve(written), nil
	}
	return strings.TrimSpace(chosen + "\n\n" + written), nil
}

func optionAt(q *v1alpha1.Question, index string) string {
	for i, option := range q.Options {
		if index == strconv.Itoa(i) {
			return option
		}
	}
	return ""
}

func checkComment(comment string) error {
	if length := utf8.RuneCountInString(comment); length > maxComment {
		return web.BadInput("your text has %s characters; shorten it to %s", view.Number(length), view.Number(maxComment))
	}
	return nil
}

func noticeOf(a *v1alpha1.Approval, d client.Decision) string {
	request := &a.Spec.Request
	decided := a.DeepCopy()
	decided.Spec.Decision, decided.Spec.Scope = d.Decision, d.Scope
	if d.EditedArguments != nil {
		decided.Spec.EditedArguments = &runtime.RawExtension{Raw: d.EditedArguments}
	}
	notice := approvalview.Outcome(decided) + ": " + text.Line(approvalview.Summary(decided), maxSummary) + " (" + request.Run + ")."
	if d.Scope == v1alpha1.ScopeRun {
		notice += " That also covers " + request.RunScope + "."
	}
	return notice + stillNeeded(request, d)
}

// stillNeeded is a sentence to append, or "" if the decision settles the call.
func stillNeeded(request *v1alpha1.ApprovalRequest, d client.Decision) string {
	if note := request.StillNeeded(d.EditedArguments != nil); note != "" && d.Decision == v1alpha1.DecisionApprove {
		return " " + view.Capitalize(note) + "."
	}
	return ""
}

// typedFields returns all that a person typed, for a page that no longer has its form. a may be nil.
func typedFields(r *web.Request, a *v1alpha1.Approval) []field {
	fields := []field{{label: "Comment or answer", value: r.Field("comment")}}
	if a != nil && a.Spec.Request.Question != nil {
		fields = append(fields, field{label: "Option", value: optionAt(a.Spec.Request.Question, r.Field("option"))})
	}
	for _, name := range editableFields {
		fields = append(fields, field{label: "Your edit of the " + name, value: r.Field(name)})
	}
	if edited, err := approvalview.DecodeArguments([]byte(r.Field("edited"))); err == nil {
		fields = append(fields, field{label: "Your edit", value: approvalview.ToYAML(edited)})
	}
	return slices.DeleteFunc(fields, func(f field) bool { return f.value == "" })
}
