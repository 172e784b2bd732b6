package inbox

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/client/approvalview"
	"gatehouse.dev/gatehouse/internal/console/web"
	"gatehouse.dev/gatehouse/internal/contract/consolepath"
)

// maxTogether is the most calls that one form lists and decides.
const maxTogether = 200

// alikePage shows the first call of a group in full, and lists the members.
type alikePage struct {
	queue             *queue
	likeness          string
	formURL, inboxURL string
	// waiting are the group's members. call is nil if there are none, and in a refresh.
	waiting []*v1alpha1.Approval
	call    *call

	// The rest is set once the form was sent.
	sent     bool
	chosen   []string
	comment  string
	failures []failure
	err      error
}

// failure is a call that a group's decision did not reach.
type failure struct {
	name, link string
	err        error
}

// memberKey is how a form names an Approval that it showed.
func memberKey(a *v1alpha1.Approval) string { return a.Name + "/" + string(a.UID) }

func memberName(a *v1alpha1.Approval) string {
	if item := approvalview.Item(a); item != "" {
		return "Item " + item
	}
	return a.Spec.Request.Run
}

func readAlike(r *web.Request) (p *alikePage, err error) {
	p = &alikePage{likeness: r.PathValue("likeness"), formURL: r.With(), inboxURL: inboxLink(r)}
	r.Session.Index.Remember(r.Namespace)
	if p.queue, err = readQueue(r); err != nil {
		return p, err
	}
	if g := p.queue.find(p.likeness); g != nil && g.first().Namespace == r.Namespace {
		p.waiting = g.members
	}
	if len(p.waiting) > 0 && !r.IsRefresh() {
		p.call, err = readCall(r, p.waiting[0])
	}
	return p, err
}

func showAlike(r *web.Request) (web.Response, error) {
	p, err := readAlike(r)
	if err != nil {
		return nil, err
	}
	return p.response(http.StatusOK), nil
}

func (p *alikePage) response(status int) web.Response {
	return web.Page{Title: "Alike calls", Section: consolepath.Inbox, Live: true, Status: status, Body: alikeBody(p)}
}

func (p *alikePage) shown() []*v1alpha1.Approval { return p.waiting[:min(len(p.waiting), maxTogether)] }

// isChosen leaves out a call that has arrived since the form was sent.
func (p *alikePage) isChosen(a *v1alpha1.Approval) bool {
	return !p.sent || slices.Contains(p.chosen, memberKey(a))
}

// waitingKeys tells the page's script which of the calls that it lists still wait.
func (p *alikePage) waitingKeys() string {
	keys := make([]string, len(p.waiting))
	for i, a := range p.waiting {
		keys[i] = memberKey(a)
	}
	return strings.Join(keys, " ")
}

func submitAlike(r *web.Request) (web.Response, error) {
	p, err := readAlike(r)
	p.sent, p.comment, p.chosen = true, r.Field("comment"), slices.Compact(slices.Sorted(slices.Values(r.PostForm["call"])))
	var d client.Decision
	if err == nil {
		d, err = p.decision(r)
	}
	if err != nil {
		p.err = err
		return p.response(web.StatusOf(err)), nil
	}
	p.decideAll(r, d)
	outcome := "Rejected"
	if d.Decision == v1alpha1.DecisionApprove {
		outcome = "Approved"
	}
	if len(p.failures) == 0 {
		notice := fmt.Sprintf("%s %d of the alike calls.", outcome, len(p.chosen))
		if p.call != nil {
			notice += stillNeeded(&p.call.Spec.Request, d)
		}
		return web.Redirect{To: p.inboxURL, Notice: notice}, nil
	}
	p.err = fmt.Errorf("%s %d of the %d calls that you chose", outcome, len(p.chosen)-len(p.failures), len(p.chosen))
	return p.response(http.StatusConflict), nil
}

func (p *alikePage) decision(r *web.Request) (client.Decision, error) {
	d := client.Decision{Decision: v1alpha1.DecisionReject, Comment: strings.TrimSpace(p.comment)}
	switch action := r.Field("action"); {
	case len(p.chosen) == 0 || len(p.chosen) > maxTogether:
		return d, web.BadInput("nothing was decided; choose from 1 to %d calls", maxTogether)
	case action == actionReject:
		return d, checkComment(d.Comment)
	case action != actionApprove:
		return d, errNoAction
	}
	d.Decision = v1alpha1.DecisionApprove
	// Alike calls have the same arguments, so one check serves for all.
	if p.call != nil {
		if err := p.call.checkApproval(r.Field("digest")); err != nil {
			return d, err
		}
	}
	return d, checkComment(d.Comment)
}

// decideAll carries on past a call that fails. Afterwards the page lists only the calls that still wait.
func (p *alikePage) decideAll(r *web.Request, d client.Decision) {
	errs := make([]error, len(p.chosen))
	var requests errgroup.Group
	requests.SetLimit(parallelRequests)
	for i, key := range p.chosen {
		requests.Go(func() error {
			errs[i] = p.decide(r, key, d)
			return nil
		})
	}
	_ = requests.Wait() // The errors are in errs.
	p.waiting = slices.DeleteFunc(slices.Clone(p.waiting), func(a *v1alpha1.Approval) bool {
		i := slices.Index(p.chosen, memberKey(a))
		return i >= 0 && (errs[i] == nil || errors.As(errs[i], &client.NotPendingError{}))
	})
	for i, err := range errs {
		if name, _, _ := strings.Cut(p.chosen[i], "/"); err != nil {
			p.failures = append(p.failures, failure{name, consolepath.Approval(r.Namespace, name), err})
		}
	}
}

func (p *alikePage) decide(r *web.Request, key string, d client.Decision) error {
	a, err := p.member(r, key)
	switch {
	case err != nil:
		return err
	case d.Decision == v1alpha1.DecisionReject:
	case a.Spec.Request.Question != nil:
		return errors.New("it is a question, which needs its own answer")
	case a.Spec.Request.ArgumentsDigest != r.Field("digest"):
		return errors.New("your page did not show its arguments")
	}
	return r.Client.Decide(r.Context(), a, d)
}

// member returns the pending member that a key names. It asks the API server if the queue, which may be loading, lacks it.
func (p *alikePage) member(r *web.Request, key string) (*v1alpha1.Approval, error) {
	if i := slices.IndexFunc(p.waiting, func(a *v1alpha1.Approval) bool { return memberKey(a) == key }); i >= 0 {
		return p.waiting[i], nil
	}
	name, _, _ := strings.Cut(key, "/")
	a, err := r.Client.Approval(r.Context(), name)
	switch {
	case apierrors.IsNotFound(err), err == nil && memberKey(a) != key:
		return nil, errors.New("it was deleted or replaced")
	case err != nil:
		return nil, err
	}
	if e := endingOf(a, time.Now()); e != nil {
		return nil, errors.New("it no longer waited. " + e.message)
	}
	if likenessOf(a) != p.likeness {
		return nil, errors.New("it is not in this group; decide it on its own page")
	}
	return a, nil
}
