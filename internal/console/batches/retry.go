package batches

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client/batchrerun"
	"gatehouse.dev/gatehouse/internal/client/batchresult"
	"gatehouse.dev/gatehouse/internal/console/view"
	"gatehouse.dev/gatehouse/internal/console/web"
	"gatehouse.dev/gatehouse/internal/contract/consolepath"
	"gatehouse.dev/gatehouse/internal/resource/batch"
	"gatehouse.dev/gatehouse/internal/resource/objectsize"
	"gatehouse.dev/gatehouse/internal/text"
)

const retrySuffix = "/retry"

// retryPage says what a retry would run. Its URL holds the choices "items" and "original".
type retryPage struct {
	of                          *v1alpha1.AgentBatch
	failed, unstarted, original bool
	// with returns the page's URL with other choices.
	with func(pairs ...string) string

	plan  batchrerun.Plan
	notes []string
	// fromConfigMap is set if the user keeps the items in a ConfigMap, which may hold corrections.
	fromConfigMap bool
	// taken is set if a batch of the new one's name exists.
	taken   bool
	refusal error
}

// digest binds the form to the items and the template that were shown.
func (p *retryPage) digest() string {
	encoded, _ := json.Marshal(p.plan.Batch.Spec) // It was decoded from JSON.
	return batch.Digest(encoded)
}

func (p *retryPage) render(r *web.Request, refusal error) (web.Response, error) {
	p.refusal = cmp.Or(p.refusal, refusal)
	shown, pages := web.Paginate(r, p.plan.Items, pageSize)
	return web.Page{Title: "Retry " + p.of.Name, Section: consolepath.Batches, Status: statusOf(p.refusal), Body: retryBody(p, shown, pages)}, nil
}

// planRetry returns an error if there is no page to show, and otherwise sets the page's refusal.
func planRetry(r *web.Request) (*retryPage, error) {
	if err := r.Client.CheckRight(r.Context(), "create", "agentbatches", ""); err != nil {
		return nil, err
	}
	b, err := r.Client.Batch(r.Context(), r.Name())
	if err != nil {
		return nil, err
	}
	p := &retryPage{of: b, with: r.With, original: r.Query("original") != ""}
	switch items := r.Query("items"); items {
	case "":
		p.failed = b.Status.Failed > 0 || unstarted(b.Status) == 0
		p.unstarted = !p.failed
	case "failed", "unstarted", "both":
		p.failed, p.unstarted = items != "unstarted", items != "failed"
	default:
		return nil, web.BadInput("there are no %q items: use failed, unstarted or both", items)
	}
	if !b.Status.Phase.Final() {
		p.refusal = errors.New("the batch has not ended, so more of its items may fail; wait for it, or cancel it")
		return p, nil
	}
	p.plan, p.refusal = batchrerun.Prepare(r.Context(), r.Client, b, batchrerun.Options{
		Failed: p.failed, Unstarted: p.unstarted, Original: p.original, LocalFile: p.noteOrigin,
		Note:            func(note string) { p.notes = append(p.notes, note) },
		AdviseUnstarted: "to run them too, choose Both above",
		AdviseOriginal:  "to run the items as they were, keep their original values above",
	})
	return p, nil
}

// noteOrigin opens no file: the path is on the computer of whoever created the batch.
func (p *retryPage) noteOrigin(from *batchrerun.Origin) ([]byte, string, error) {
	p.fromConfigMap = from.Source.ConfigMapKeyRef.Name != ""
	if from.Path != "" && !p.fromConfigMap {
		p.notes = append(p.notes, fmt.Sprintf("warning: the items came from the file %s, which the console cannot see, so they run as they were; "+
			"if you have corrected it, use kubectl gatehouse batch rerun", text.Name(from.Path)))
	}
	return nil, "", nil
}

func showRetry(r *web.Request) (web.Response, error) {
	p, err := planRetry(r)
	if err != nil {
		return nil, err
	}
	if p.plan.Batch != nil {
		// A dry run brings admission's warnings and refusals before the person decides.
		r.Client.Warn = func(warning string) { p.notes = append(p.notes, "warning: "+warning) }
		_, err := r.Client.CreateBatch(r.Context(), p.plan.Batch, true)
		p.taken = apierrors.IsAlreadyExists(err)
		if !p.taken {
			return p.render(r, err)
		}
	}
	return p.render(r, nil)
}

func retry(r *web.Request) (web.Response, error) {
	p, err := planRetry(r)
	if err != nil {
		return nil, err
	}
	if p.plan.Batch == nil {
		return p.render(r, errors.New("there is nothing to retry, so nothing was created"))
	}
	p.plan.Batch.Name = cmp.Or(strings.TrimSpace(r.Field("name")), p.plan.Batch.Name)
	notice, err := p.create(r)
	if err != nil {
		return p.render(r, err)
	}
	return web.Redirect{To: consolepath.Batch(r.Namespace, p.plan.Batch.Name), Notice: notice}, nil
}

func (p *retryPage) create(r *web.Request) (notice string, err error) {
	rerun := p.plan.Batch
	if err := r.CheckShown(p.of); err != nil {
		return "", err
	}
	if r.Field("digest") != p.digest() {
		return "", errors.New("the items changed after you opened the page, so nothing was created; check them again")
	}
	if len(rerun.Name) > validation.LabelValueMaxLength || len(validation.IsDNS1123Subdomain(rerun.Name)) > 0 {
		return "", web.BadInput("%.80q cannot be the name of a batch: use up to 63 lower-case letters, digits and hyphens", rerun.Name)
	}
	var warnings []string
	r.Client.Warn = func(warning string) { warnings = append(warnings, "warning: "+warning) }
	_, err = r.Client.CreateBatch(r.Context(), rerun, false)
	switch {
	case err == nil:
		return sentences(append([]string{fmt.Sprintf("This batch retries %s of %s.", view.Count(len(p.plan.Items), "item"), p.of.Name)}, warnings...)), nil
	case p.alreadyCreated(r): // A quota may refuse a repeat before its name is found to be taken.
		return "This batch already retries those items, so no other was created.", nil
	case apierrors.IsAlreadyExists(err):
		p.taken = true
		return "", errors.New("that name is taken, so nothing was created")
	case objectsize.Exceeded(err):
		return "", fmt.Errorf("the %s do not fit in one batch; print it with kubectl gatehouse batch rerun, and split it", view.Count(len(p.plan.Items), "item"))
	}
	return "", err
}

func (p *retryPage) alreadyCreated(r *web.Request) bool {
	found, err := r.Client.Batch(r.Context(), p.plan.Batch.Name)
	return err == nil && batchresult.RerunOf(found) == p.of.Name && !found.CreationTimestamp.Before(&p.of.CreationTimestamp) &&
		equality.Semantic.DeepEqual(found.Spec.Items, p.plan.Batch.Spec.Items)
}

// noteOf turns a note that the plugin also prints into a sentence and its tone.
func noteOf(note string) (sentence string, tone view.Tone) {
	note, isWarning := strings.CutPrefix(note, "warning: ")
	sentence = view.Capitalize(strings.TrimSuffix(note, ".") + ".")
	if isWarning {
		return sentence, view.Warning
	}
	return sentence, view.Active
}

func sentences(notes []string) string {
	all := make([]string, len(notes))
	for i, note := range notes {
		all[i], _ = noteOf(note)
	}
	return strings.Join(all, " ")
}
