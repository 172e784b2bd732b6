package rundetail

import (
	"net/url"
	"strings"

	"github.com/a-h/templ"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/console/web"
	"gatehouse.dev/gatehouse/internal/contract/consolepath"
	"gatehouse.dev/gatehouse/internal/resource/runstatus"
)

// page is what every view of a run, or of a request without a run, shows.
type page struct {
	client.Work
	// object is the run, or else the request. noun and path are those of object.
	object     metav1.Object
	noun, path string
	// status is the run's, or as much of it as the request repeats.
	status v1alpha1.AgentRunStatus
	state  runstatus.State
	offers offers
	view   string
	// refusal says why the form that was just sent did nothing.
	refusal error
}

func newPage(r *web.Request, work client.Work) page {
	p := page{Work: work, view: r.Query("view")}
	if run := work.Run; run != nil {
		p.object, p.noun, p.path, p.status = run, "run", consolepath.Run(run.Namespace, run.Name), run.Status
	} else {
		request := work.Request
		p.object, p.noun, p.path = request, "request", consolepath.Request(request.Namespace, request.Name)
		s := request.Status
		p.status = v1alpha1.AgentRunStatus{
			Phase: s.Phase, Conditions: s.Conditions, PendingApproval: s.PendingApproval, Output: s.Output, Result: s.Result,
			PullRequest: s.PullRequest, Usage: s.Usage, CompletionTime: s.CompletionTime,
		}
	}
	p.state = runstatus.FromConditions(p.status.Phase, p.status.Conditions)
	return p
}

// link returns the page's path with a query, given as names and values.
func (p page) link(pairs ...string) string {
	query := url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		query.Set(pairs[i], pairs[i+1])
	}
	return strings.TrimSuffix(p.path+"?"+query.Encode(), "?")
}

// tabLink is link, and scrolls to the tabs. On a phone they are far down the page.
func (p page) tabLink(pairs ...string) string { return p.link(pairs...) + "#run-tab" }

// show returns the view that the query asks for.
func show(r *web.Request, work client.Work, refusal error) (_ web.Response, err error) {
	p := newPage(r, work)
	p.refusal = refusal
	if p.offers, err = offersFor(r, work); err != nil {
		return nil, err
	}
	response := web.Page{Title: p.object.GetName(), Section: consolepath.Runs, Live: !p.state.Phase.Final()}
	if refusal != nil {
		response.Status = web.StatusOf(refusal)
	}
	var tab templ.Component
	switch {
	case p.view == cancelView:
		response.Body, response.Live = cancelForm(p), false
	case p.view == continueView:
		response.Body, response.Live = continueForm(p, r.Field("message"), r.Field("name")), false
	case p.Run == nil:
		response.Body = requestPage(p)
	case p.view == taskView:
		tab = taskTab(p)
	case p.view == changesView:
		c, err := readChanges(r, p.Run.DeepCopy())
		if err != nil {
			return nil, err
		}
		// An archive may be large, so it is not read again at each change.
		tab, response.Live = changesTab(p, c), response.Live && p.status.Outputs == nil
	case p.view == "":
		t, err := readTimeline(r, p.Run.DeepCopy())
		if err != nil {
			return nil, err
		}
		// Earlier turns do not change, and finding them takes the whole log.
		tab, response.Live = timelineTab(p, t), response.Live && t.isLatest()
	default:
		return nil, web.BadInput("a run has no view %.40q: check the link", p.view)
	}
	if tab != nil {
		response.Body = runPage(p, tab)
	}
	return response, nil
}
