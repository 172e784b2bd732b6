package agentschedule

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

// work is what a schedule starts: either a run or a batch.
type work struct {
	run   *v1alpha1.RunTemplate
	batch *v1alpha1.BatchTemplate
}

// resolve returns what the schedule would start now, and sets status.templateGeneration. It returns a stuck state if the
// AgentTemplate that the schedule names is missing, or does not take its parameters.
func (r *Reconciler) resolve(ctx context.Context, s *v1alpha1.AgentSchedule) (w work, blocked runstatus.State, err error) {
	w.run, w.batch = s.Spec.Templates()
	s.Status.TemplateGeneration = 0
	ref, named := s.Spec.NamedTemplate(), &v1alpha1.AgentTemplate{}
	if ref == nil {
		return w, blocked, nil
	}
	if err := r.APIReader.Get(ctx, client.ObjectKey{Namespace: s.Namespace, Name: ref.Name}, named); apierrors.IsNotFound(err) {
		return w, runstatus.State{Reason: v1alpha1.ReasonTemplateNotFound, Stuck: true,
			Message: fmt.Sprintf("There is no AgentTemplate %s. Nothing starts until you create it.", ref.Name)}, nil
	} else if err != nil {
		return w, blocked, fmt.Errorf("reading the AgentTemplate %s: %w", ref.Name, err)
	}
	s.Status.TemplateGeneration = named.Generation

	var refusal error
	if spec := runtemplate.ForOwner(&named.Spec, true); w.batch != nil {
		refusal = checkBatch(&w.batch.Spec, spec)
	} else {
		w.run, refusal = render(&s.Spec, spec)
	}
	if refusal != nil {
		blocked = runstatus.State{Reason: v1alpha1.ReasonTemplateInvalid, Stuck: true, Message: fmt.Sprintf(
			"The schedule does not fit the AgentTemplate %s. Nothing starts until you mend one of them: %s", ref.Name, text.Line(refusal.Error(), maxResultMessage))}
	}
	return w, blocked, nil
}

func render(schedule *v1alpha1.AgentScheduleSpec, named *v1alpha1.AgentTemplateSpec) (*v1alpha1.RunTemplate, error) {
	template, errs := runtemplate.Compile(named, field.NewPath("spec", "templateRef"))
	if len(errs) > 0 {
		return nil, errs.ToAggregate()
	}
	run, errs := template.Render(schedule.Parameters, field.NewPath("spec", "parameters"))
	if len(errs) > 0 {
		return nil, errs.ToAggregate()
	}
	return &run, nil
}

func checkBatch(spec *v1alpha1.AgentBatchSpec, named *v1alpha1.AgentTemplateSpec) error {
	template, errs := batch.CompileNamed(named, spec.Parameters, field.NewPath("spec", "batchTemplate", "spec"))
	if len(errs) > 0 {
		return errs.ToAggregate()
	}
	return template.Check(spec.Items)
}

// naming returns the schedules that name a template.
func (r *Reconciler) naming(ctx context.Context, template client.Object) (requests []ctrl.Request) {
	var schedules v1alpha1.AgentScheduleList
	if err := r.Client.List(ctx, &schedules, client.InNamespace(template.GetNamespace()), client.UnsafeDisableDeepCopy); err != nil {
		ctrl.LoggerFrom(ctx).Error(err, "Could not list the schedules that name a template")
	}
	for i := range schedules.Items {
		if ref := schedules.Items[i].Spec.NamedTemplate(); ref != nil && ref.Name == template.GetName() {
			requests = append(requests, ctrl.Request{NamespacedName: client.ObjectKeyFromObject(&schedules.Items[i])})
		}
	}
	return requests
}
