package webhook

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/batch"
	"gatehouse.dev/gatehouse/internal/resource/objectsize"
	"gatehouse.dev/gatehouse/internal/resource/runtemplate"
	"gatehouse.dev/gatehouse/internal/resource/strict"
)

// namedTemplate returns the AgentTemplate that a batch or a schedule names, as they use it. A missing template gives nil
// and a warning, because a GitOps tool may apply it later. at is the path of the reference.
func (t Templates) namedTemplate(ctx context.Context, namespace, name string, at *field.Path, scheduled bool) (*v1alpha1.AgentTemplateSpec, findings, error) {
	if errs := checkName(name, at.Child("name"), v1alpha1.AgentTemplateKind); len(errs) > 0 {
		return nil, findings{errs: errs}, nil
	}
	var c strict.Checker
	var named v1alpha1.AgentTemplate
	if err := t.APIReader.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, &named); apierrors.IsNotFound(err) {
		c.Warn(at, "names the AgentTemplate %s, which does not exist; nothing starts, and no parameter is checked, until it does", name)
		return nil, findings{warnings: c.Warnings}, nil
	} else if err != nil {
		return nil, findings{}, fmt.Errorf("reading the AgentTemplate %s: %w", name, err)
	}
	if named.Spec.Run.TTLSecondsAfterFinished != nil {
		c.Warn(at, "names a template whose ttlSecondsAfterFinished does not apply here, as runs go with their batch or by their schedule's history limits")
	}
	return runtemplate.ForOwner(&named.Spec, scheduled), findings{warnings: c.Warnings}, nil
}

// scheduleOfTemplate checks a schedule that has a templateRef. at is the path of its spec.
func (t Templates) scheduleOfTemplate(ctx context.Context, namespace string, spec *v1alpha1.AgentScheduleSpec, at *field.Path) (findings, error) {
	ref := at.Child("templateRef")
	named, found, err := t.namedTemplate(ctx, namespace, spec.TemplateRef.Name, ref, true)
	if named == nil {
		return found, err
	}
	template, errs := runtemplate.Compile(named, ref)
	if len(errs) > 0 {
		return findings{errs: errs}, nil
	}
	run, errs := template.Render(spec.Parameters, at.Child("parameters"))
	if len(errs) > 0 {
		return findings{errs: errs}, nil
	}
	gate, refused, err := guardrails{apiReader: t.APIReader}.gateFor(ctx, namespace, &run.Spec)
	if gate == nil {
		return refused, err
	}
	found.add(t.checkOneRun(gate, &run, ref.Child("runMetadata"), ref.Child("run"), ""))
	return found, nil
}

// batchOfTemplate checks a batch that has a templateRef. at is the path of its spec.
func (t Templates) batchOfTemplate(ctx context.Context, namespace string, spec *v1alpha1.AgentBatchSpec, at *field.Path, scheduled bool) (findings, error) {
	named, found, err := t.namedTemplate(ctx, namespace, spec.TemplateRef.Name, at.Child("templateRef"), scheduled)
	found.add(checkItemSource(spec, at))
	if named == nil {
		return found, err
	}
	found.errs = append(found.errs, checkKeptSize(nil, spec, named, at)...)
	more, err := t.batchWith(ctx, namespace, spec, named, at)
	found.add(more)
	return found, err
}

// batchWith checks a batch's parameters and items against an AgentTemplate.
func (t Templates) batchWith(ctx context.Context, namespace string, spec *v1alpha1.AgentBatchSpec, named *v1alpha1.AgentTemplateSpec, at *field.Path) (findings, error) {
	items, errs := batch.CompileNamed(named, spec.Parameters, at)
	if len(errs) > 0 {
		return findings{errs: errs}, nil
	}
	if err := items.Check(spec.Items); err != nil {
		errs = append(errs, strict.Problem(at.Child("items"), "%v", err))
	}
	gate, found, err := guardrails{apiReader: t.APIReader}.gateFor(ctx, namespace, &named.Run)
	if gate == nil {
		return found, err
	}
	ref, template := at.Child("templateRef"), items.Named()
	found, err = t.checkFixedParts(gate, template, ref, spec.Limits.Cost)
	found.errs = append(found.errs, errs...)
	if len(found.errs) > 0 || err != nil {
		return found, err
	}

	blank, err := template.Sample("")
	if err != nil {
		return found, fmt.Errorf("making a run without values: %w", err)
	}
	parts := *named
	parts.Run = itemDependentParts(v1alpha1.RunTemplate{Spec: named.Run}, blank.Spec.Prompt, template.Depends, ref.Child("run")).Spec
	if items, found.errs = batch.CompileNamed(&parts, spec.Parameters, at); len(found.errs) == 0 {
		found.errs, err = checkItems(ctx, items, spec.Items, at.Child("items"), func(run *v1alpha1.RunTemplate) findings {
			return t.checkOneRun(gate, run, ref.Child("runMetadata"), ref.Child("run"), spec.Limits.Cost)
		})
	}
	return found, err
}

// checkKeptSize refuses a batch that would have no room for its status once that holds the copy of its template.
func checkKeptSize(annotations map[string]string, spec *v1alpha1.AgentBatchSpec, named *v1alpha1.AgentTemplateSpec, at *field.Path) field.ErrorList {
	encoded, err := json.Marshal([]any{annotations, spec, named})
	if err != nil {
		return field.ErrorList{field.InternalError(at, err)}
	}
	waiting, _ := (&v1alpha1.AgentBatchSpec{MaxWaiting: spec.MaxWaiting, Template: v1alpha1.RunTemplate{Spec: named.Run}}).WaitingLimits()
	limit := etcdLimit - statusRoom - listedRunRoom*(int(cmp.Or(spec.Parallelism, v1alpha1.DefaultParallelism))+waiting)
	if len(encoded) <= limit {
		return nil
	}
	return field.ErrorList{strict.Problem(at.Child("templateRef"),
		"the batch and its copy of the template have %d bytes, and only %d leave room for its status in etcd; %s", len(encoded), limit, objectsize.Advice)}
}
