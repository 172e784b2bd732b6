package agentbatch

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/batch"
	"gatehouse.dev/gatehouse/internal/resource/runstatus"
	"gatehouse.dev/gatehouse/internal/resource/runtemplate"
	"gatehouse.dev/gatehouse/internal/text"
)

// maxCause bounds the part of a message that quotes a template's errors.
const maxCause = 2048

// startFromTemplate is start for a batch with a templateRef. It copies the AgentTemplate into the status, and creates no
// run. The write of the status brings the next reconcile, so every run comes from the copy that was stored.
func (rc *reconciliation) startFromTemplate(ctx context.Context) (runstatus.State, error) {
	b, named := rc.batch, &v1alpha1.AgentTemplate{}
	name := b.Spec.TemplateRef.Name
	if err := rc.APIReader.Get(ctx, client.ObjectKey{Namespace: b.Namespace, Name: name}, named); apierrors.IsNotFound(err) {
		return stuck(v1alpha1.ReasonTemplateNotFound, "There is no AgentTemplate %s. Create it, and the batch starts.", name), nil
	} else if err != nil {
		return runstatus.State{}, fmt.Errorf("reading the AgentTemplate %s: %w", name, err)
	}
	// An earlier attempt may have loaded another version, and then failed to write the status.
	rc.template = nil
	b.Status.Template = runtemplate.ForOwner(&named.Spec, b.Labels[v1alpha1.ScheduleLabel] != "")
	if blocked, err := rc.checkAndStart(ctx); blocked.Stuck || err != nil {
		b.Status.Template = nil
		return blocked, err
	}
	return runstatus.State{Phase: v1alpha1.RunRunning, Reason: v1alpha1.ReasonWorking, Message: "The runs are under way."}, nil
}

// checkAndStart repeats the checks of admission, at which the template may have been missing or different.
func (rc *reconciliation) checkAndStart(ctx context.Context) (blocked runstatus.State, err error) {
	b := rc.batch
	template, errs := compile(b)
	var refusal error = errs.ToAggregate()
	if len(errs) == 0 {
		if refusal, err = rc.CheckItems(ctx, b, batch.File{Items: b.Spec.Items}); err != nil {
			return blocked, err
		}
	}
	if refusal != nil {
		return stuck(v1alpha1.ReasonTemplateInvalid, "The batch cannot start with the AgentTemplate %s. Mend that, or create a new batch: %s",
			b.Spec.TemplateRef.Name, text.Line(refusal.Error(), maxCause)), nil
	}
	return rc.startItems(ctx, template)
}

// compile returns the batch's own template, or its copy of the AgentTemplate that it names.
func compile(b *v1alpha1.AgentBatch) (*batch.Template, field.ErrorList) {
	switch {
	case b.Spec.TemplateRef == nil:
		return batch.Compile(b.Spec.Template, templatePath)
	case b.Status.Template == nil:
		return nil, field.ErrorList{field.Required(field.NewPath("status", "template"), "the batch's copy of its template is gone; cancel the batch")}
	}
	return batch.CompileNamed(b.Status.Template, b.Spec.Parameters, field.NewPath("spec"))
}

// waitingFor returns the batches that name a template and have not started.
func (r *Reconciler) waitingFor(ctx context.Context, template client.Object) (waiting []ctrl.Request) {
	var batches v1alpha1.AgentBatchList
	// If the list fails, each waiting batch still polls.
	_ = r.Client.List(ctx, &batches, client.InNamespace(template.GetNamespace()), client.UnsafeDisableDeepCopy)
	for i := range batches.Items {
		if b := &batches.Items[i]; b.Status.StartTime == nil && b.Spec.TemplateRef != nil && b.Spec.TemplateRef.Name == template.GetName() {
			waiting = append(waiting, ctrl.Request{NamespacedName: client.ObjectKeyFromObject(b)})
		}
	}
	return waiting
}
