package batches

import (
	"fmt"
	"io"
	"net/http"
	"net/url"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client/batchresult"
	"gatehouse.dev/gatehouse/internal/client/spreadsheet"
	"gatehouse.dev/gatehouse/internal/console/web"
	"gatehouse.dev/gatehouse/internal/contract/consolepath"
)

const csvSuffix = "/results.csv"

// batchPage is what a batch's page shows.
type batchPage struct {
	*v1alpha1.AgentBatch
	items               itemList
	mayChange, mayRetry bool
	refusal             error
}

func (p batchPage) path() string { return consolepath.Batch(p.Namespace, p.Name) }

// schedule returns the name of the schedule that started the batch, or "".
func (p batchPage) schedule() string {
	if owner := metav1.GetControllerOf(p); owner != nil && owner.Kind == v1alpha1.AgentScheduleKind {
		return owner.Name
	}
	return ""
}

// runsPath leads to the runs of a "batch" or a "schedule".
func runsPath(kind string, owner metav1.Object) string {
	return consolepath.InNamespace(consolepath.Runs, owner.GetNamespace()) + "&" + kind + "=" + url.QueryEscape(owner.GetName())
}

func showBatch(r *web.Request) (web.Response, error) {
	b, err := r.Client.Batch(r.Context(), r.Name())
	if err != nil {
		return nil, err
	}
	return renderBatch(r, b, nil)
}

func renderBatch(r *web.Request, b *v1alpha1.AgentBatch, refusal error) (web.Response, error) {
	items, err := readItems(r, b)
	if err != nil {
		return nil, err
	}
	p := batchPage{AgentBatch: b, items: items, refusal: refusal}
	if status := b.Status; status.Phase.Final() {
		p.mayRetry = status.Succeeded < status.Total && may(r, "create", "agentbatches", "")
	} else {
		p.mayChange = !b.Spec.Cancel && may(r, "patch", "agentbatches", b.Name)
	}
	return web.Page{Title: b.Name, Section: consolepath.Batches, Live: true, Status: statusOf(refusal), Body: batchBody(p)}, nil
}

func changeBatch(r *web.Request) (web.Response, error) {
	b, err := r.Client.Batch(r.Context(), r.Name())
	if err != nil {
		return nil, err
	}
	notice, err := applyToBatch(r, b)
	if err != nil {
		return renderBatch(r, b, err)
	}
	return web.Redirect{To: r.With(), Notice: notice}, nil
}

func applyToBatch(r *web.Request, b *v1alpha1.AgentBatch) (notice string, err error) {
	const cancelled = "The batch is cancelled. It starts no further run, and cancels those under way."
	if err := r.CheckShown(b); err != nil {
		return "", err
	}
	switch action := r.Field("action"); {
	case action != "cancel" && action != "suspend" && action != "resume":
		return "", web.BadInput("a batch has no action %q; use the page's buttons", action)
	case action == "cancel" && b.Spec.Cancel:
		return cancelled, nil
	case b.Status.Phase.Final():
		return "", fmt.Errorf("the batch has already ended as %s, so nothing was changed", b.Status.Phase)
	case b.Spec.Cancel:
		return "", fmt.Errorf("the batch is being cancelled, so you cannot %s it", action)
	case action == "cancel":
		return cancelled, r.Client.CancelBatch(r.Context(), b)
	case action == "resume":
		return "The batch is resumed.", r.Client.SuspendBatch(r.Context(), b, false)
	}
	notice = "The batch is suspended."
	if b.RunTemplate().Spec.Persistence == nil && b.Status.Active > 0 {
		notice += " With no spec.persistence, a run keeps its pod, and fails if that is lost."
	}
	return notice, r.Client.SuspendBatch(r.Context(), b, true)
}

// downloadResults lists the runs anew, as the index holds only the start of each answer.
func downloadResults(r *web.Request) (web.Response, error) {
	b, err := r.Client.Batch(r.Context(), r.Name())
	if err != nil {
		return nil, err
	}
	var unread error
	items, err := r.Client.ItemsOrBlanks(r.Context(), b, func(err error) { unread = err })
	if err != nil {
		return nil, err
	}
	// The batch's page warns of a lasting cause. After an outage, nothing would say that the file lacks the names.
	if statusOf(unread) >= http.StatusInternalServerError {
		return nil, unread
	}
	runs, err := r.Client.BatchRuns(r.Context(), b)
	if err != nil {
		return nil, err
	}
	results, err := batchresult.Of(b, items, runs)
	if err != nil {
		return nil, err
	}
	return web.File{Name: b.Name + ".csv", Write: func(w io.Writer) error {
		_, err := io.WriteString(w, spreadsheet.WithBOM(batchresult.CSV(b, results)))
		return err
	}}, nil
}
