package inbox

import (
	"cmp"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client/approvalview"
	"gatehouse.dev/gatehouse/internal/console/view"
	"gatehouse.dev/gatehouse/internal/console/web"
	"gatehouse.dev/gatehouse/internal/contract/consolepath"
)

// approvalPage is the page of one Approval: a form while it is pending, and then its record.
type approvalPage struct {
	// approval is nil if it is gone, or could not be read.
	approval *v1alpha1.Approval
	// call is nil also in a refresh, which must not change what the person is reading.
	call *call
	// ending is nil while the Approval is pending.
	ending *ending
	// queue is nil for a person who may not list Approvals.
	queue *queue

	uid, formURL, editURL, inboxURL string
	// The rest is what the person has typed, and why it was refused.
	comment, option string
	editor          *editor
	edit            []byte
	kept            []field
	err             error
}

// ending says why an Approval can no longer be decided.
type ending struct {
	tone    view.Tone
	message string
	at      time.Time
	// successor is the page of a new Approval that has the same name.
	successor string
}

// readApproval reads the Approval that has the path's name and, unless it is empty, a UID.
func readApproval(r *web.Request, uid string) (*approvalPage, error) {
	p := &approvalPage{uid: uid, inboxURL: inboxLink(r)}
	a, err := r.Client.Approval(r.Context(), r.Name())
	switch {
	case apierrors.IsNotFound(err) && uid != "":
		p.ending = &ending{tone: view.Warning, message: "This Approval was deleted. If nobody had decided it, that rejected its call."}
	case err != nil:
		return p, err
	case uid != "" && uid != string(a.UID):
		p.ending = &ending{tone: view.Warning, message: "This Approval was replaced by another of the same name.", successor: r.With("uid", "", "edit", "")}
	default:
		p.approval, p.uid, p.ending = a, string(a.UID), endingOf(a, time.Now())
		if !r.IsRefresh() {
			p.call, err = readCall(r, a)
		}
		if err != nil {
			return p, err
		}
	}
	p.formURL, p.editURL = r.With("uid", p.uid, "edit", ""), r.With("uid", p.uid, "edit", "true")
	return p, nil
}

func endingOf(a *v1alpha1.Approval, now time.Time) *ending {
	switch phase := phaseAt(a, now); phase {
	case v1alpha1.ApprovalPending:
		return nil
	case v1alpha1.ApprovalExpired:
		return &ending{tone: view.Warning, message: "Expired with no decision", at: a.Spec.Request.ExpiresAt.Time}
	case v1alpha1.ApprovalCancelled:
		return &ending{tone: view.Neutral, message: "Cancelled, as the run no longer waits for it."}
	default:
		return &ending{tone: view.ToneOf(string(phase)), message: approvalview.Outcome(a), at: a.DecisionTime()}
	}
}

// showApproval takes the query parameter "uid", which the page's script adds so that it learns of a replacement.
func showApproval(r *web.Request) (web.Response, error) {
	p, err := readApproval(r, r.Query("uid"))
	if err != nil {
		return nil, err
	}
	if r.Query("edit") != "" && p.call != nil && p.call.canEdit() {
		p.editor, p.err = newEditor(p.call, nil, false)
	}
	if p.approval == nil && !r.IsRefresh() {
		return p.response(r, http.StatusNotFound), nil
	}
	return p.response(r, http.StatusOK), nil
}

func (p *approvalPage) response(r *web.Request, status int) web.Response {
	title := "Approval " + r.Name()
	if p.approval != nil {
		title = headline(p.approval) + " · " + p.approval.Spec.Request.Run
		r.Session.Index.Remember(r.Namespace) // The queue must cover this Approval, as its changes refresh the page.
	}
	p.queue, _ = readQueue(r) // One can decide without the queue.
	return web.Page{Title: title, Section: consolepath.Inbox, Live: p.queue != nil, Status: status, Body: approvalBody(p)}
}

func (p *approvalPage) heading() string {
	if p.approval == nil {
		return "Approval"
	}
	return headline(p.approval)
}

// isOpen reports whether the page has a call that can still be decided.
func (p *approvalPage) isOpen() bool { return p.call != nil && p.ending == nil }

// alike returns the group of the page's Approval if it has other members, or nil.
func (p *approvalPage) alike() *group {
	if p.queue == nil || !p.isOpen() {
		return nil
	}
	if g := p.queue.find(likenessOf(p.approval)); g != nil && len(g.members) > 1 {
		return g
	}
	return nil
}

// current is the name of the queue's row for this page.
func (p *approvalPage) current() string {
	if p.approval == nil {
		return ""
	}
	return cmp.Or(likenessOf(p.approval), p.uid)
}
