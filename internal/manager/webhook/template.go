package webhook

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"slices"

	admissionv1 "k8s.io/api/admission/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/resource/batch"
	"gatehouse.dev/gatehouse/internal/resource/money"
	"gatehouse.dev/gatehouse/internal/resource/strict"
)

// manyItems is the number of inline items above which users get a warning, because every status write stores the items
// again.
const manyItems = 1000

// byModelName matches the fields of a model whose defaults follow from its name.
var byModelName = regexp.MustCompile(`^(.*)\.(baseURL|price(\.\w+)?)$`)

// Templates checks the runs that batches and schedules would create, with the checks for a single run.
type Templates struct {
	// APIReader reads from the API server, bypassing the cache.
	APIReader client.Reader
	Prices    money.Prices
	// ValidateTimes checks a schedule's cron expression and time zone with the parser of its controller.
	ValidateTimes func(*v1alpha1.AgentScheduleSpec, *field.Path) field.ErrorList
}

func (t Templates) checkBatch(ctx context.Context, req admission.Request) (found findings, err error) {
	var b v1alpha1.AgentBatch
	if err := json.Unmarshal(req.Object.Raw, &b); err != nil {
		return found, fmt.Errorf("decoding the batch: %w", err)
	}
	if req.Operation == admissionv1.Create {
		return t.batch(ctx, req.Namespace, &b.Spec, field.NewPath("spec"), false)
	}
	if addsCostLimit(req) {
		found.errs = checkAddedCostLimit(t.Prices, new(b.RunTemplate().Spec), money.OfBatch(b.Status.Usage))
	}
	return found, nil
}

func (t Templates) checkSchedule(ctx context.Context, req admission.Request) (found findings, err error) {
	var s, old v1alpha1.AgentSchedule
	err = json.Unmarshal(req.Object.Raw, &s)
	if err == nil && req.Operation == admissionv1.Update {
		err = json.Unmarshal(req.OldObject.Raw, &old)
	}
	if err != nil {
		return found, fmt.Errorf("decoding the schedule: %w", err)
	}
	at := field.NewPath("spec")
	c := strict.Checker{Errors: t.ValidateTimes(&s.Spec, at)}
	switch run, batch := s.Spec.Templates(); {
	case reflect.DeepEqual(workOf(&s.Spec), workOf(&old.Spec)):
	case s.Spec.TemplateRef != nil:
		found, err = t.scheduleOfTemplate(ctx, req.Namespace, &s.Spec, at)
	case run != nil:
		var gate *policy.Gate
		gate, found, err = guardrails{apiReader: t.APIReader}.gateFor(ctx, req.Namespace, &run.Spec)
		if gate != nil {
			found = t.checkTemplate(gate, run, at.Child("runTemplate"), "")
		}
	case batch != nil:
		found, err = t.batch(ctx, req.Namespace, &batch.Spec, at.Child("batchTemplate", "spec"), true)
		c.Errors = append(c.Errors, checkMetadata(batch.Metadata, at.Child("batchTemplate", "metadata"))...)
		if batch.Spec.Cancel {
			c.Problem(at.Child("batchTemplate", "spec", "cancel"), "would end each batch before it starts; remove it")
		}
	}
	found.errs = append(c.Errors, found.errs...)
	return found, err
}

// workOf returns the fields that say what a schedule starts.
func workOf(spec *v1alpha1.AgentScheduleSpec) []any {
	return []any{spec.RunTemplate, spec.BatchTemplate, spec.TemplateRef, spec.Parameters}
}

// CheckItems validates the runs that a batch would create from the items of a file. A batch with a templateRef is checked
// against the template in its status.
func (t Templates) CheckItems(ctx context.Context, b *v1alpha1.AgentBatch, file batch.File) (refusal, err error) {
	spec, at := b.Spec, field.NewPath("spec")
	spec.Items, spec.ItemsFrom = file.Items, nil
	var found findings
	if kept := b.Status.Template; kept != nil {
		found, err = t.batchWith(ctx, b.Namespace, &spec, kept, at)
		found.errs = append(found.errs, checkKeptSize(b.Annotations, &b.Spec, kept, at)...)
	} else {
		found, err = t.batch(ctx, b.Namespace, &spec, at, false)
	}
	if len(found.errs) == 0 {
		return nil, err
	}
	fieldErr := found.errs[0]
	for i := range file.Items {
		if fieldErr.Field == field.NewPath("spec", "items").Index(i).String() {
			return fmt.Errorf("%s %s", file.Describe(i), fieldErr.Detail), err
		}
	}
	return fieldErr, err
}

// batch checks the spec of a new batch. scheduled is true for the batches of a schedule.
func (t Templates) batch(ctx context.Context, namespace string, spec *v1alpha1.AgentBatchSpec, at *field.Path, scheduled bool) (findings, error) {
	if spec.TemplateRef != nil {
		return t.batchOfTemplate(ctx, namespace, spec, at, scheduled)
	}
	template, fieldErrs := batch.Compile(spec.Template, at.Child("template"))
	fieldErrs = append(fieldErrs, batch.CheckHosts(&spec.Template, at.Child("template"))...)
	if len(fieldErrs) > 0 {
		return findings{errs: fieldErrs}, nil
	}
	gate, found, err := guardrails{apiReader: t.APIReader}.gateFor(ctx, namespace, &spec.Template.Spec)
	if gate == nil {
		return found, err
	}
	// Check the fields that no item changes once. That also works for itemsFrom, whose items are not known yet.
	found = t.checkTemplate(gate, &spec.Template, at.Child("template"), spec.Limits.Cost)
	found.errs = withoutDependent(found.errs, template.Depends)
	found.add(checkItemSource(spec, at))
	if fieldErr := template.Check(spec.Items); fieldErr != nil {
		found.errs = append(found.errs, strict.Problem(at.Child("items"), "%v", fieldErr))
	}
	if len(found.errs) > 0 {
		return found, nil
	}
	blank, err := template.Render(nil)
	if err != nil {
		return found, fmt.Errorf("making a run without values: %w", err)
	}
	parts := itemDependentParts(spec.Template, blank.Spec.Prompt, template.Depends, at.Child("template", "spec"))
	if template, found.errs = batch.Compile(parts, at.Child("template")); len(found.errs) == 0 {
		found.errs, err = checkItems(ctx, template, spec.Items, at.Child("items"), func(run *v1alpha1.RunTemplate) findings {
			return t.checkTemplate(gate, run, at.Child("template"), spec.Limits.Cost)
		})
	}
	return found, err
}

// withoutDependent removes the errors about fields whose value depends on a placeholder.
func withoutDependent(errs field.ErrorList, depends func(path string) bool) field.ErrorList {
	return slices.DeleteFunc(errs, func(fieldErr *field.Error) bool {
		model := byModelName.FindStringSubmatch(fieldErr.Field)
		return depends(fieldErr.Field) || model != nil && depends(model[1]+".name")
	})
}

// checkItemSource checks where a batch's items come from. at is the path of its spec.
func checkItemSource(spec *v1alpha1.AgentBatchSpec, at *field.Path) (found findings) {
	if from := spec.ItemsFrom; from != nil {
		found.errs = append(found.errs, checkName(from.ConfigMapKeyRef.Name, at.Child("itemsFrom", "configMapKeyRef", "name"), "ConfigMap")...)
		if _, err := batch.Encoding(from.Encoding); err != nil {
			found.errs = append(found.errs, strict.Problem(at.Child("itemsFrom", "encoding"), "%v", err))
		}
	}
	if len(spec.Items) > manyItems {
		found.warnings = append(found.warnings, fmt.Sprintf("%s: all %d are stored again as each run ends; use itemsFrom to spare the cluster that", at.Child("items"), len(spec.Items)))
	}
	return found
}

// CheckRendered applies the checks of a single run, those of the guardrails included, to a run that an AgentTemplate has
// given. Errors are on the fields metadata and spec below at.
func (t Templates) CheckRendered(ctx context.Context, namespace string, run *v1alpha1.RunTemplate, at *field.Path) (errs field.ErrorList, warnings []string, err error) {
	gate, found, err := guardrails{apiReader: t.APIReader}.gateFor(ctx, namespace, &run.Spec)
	if gate != nil {
		found = t.checkOneRun(gate, run, at.Child("metadata"), at.Child("spec"), "")
	}
	return found.errs, found.warnings, err
}

// checkOneRun applies the checks of a single run. budget is the limit on the cost of its batch, if it has one.
func (t Templates) checkOneRun(gate *policy.Gate, run *v1alpha1.RunTemplate, metadata, spec *field.Path, budget string) (found findings) {
	found.errs, found.warnings = gate.CheckRun(&run.Spec, spec)
	found.add(checkPrices(gate, t.Prices, &run.Spec, spec, budget))
	found.warnings = append(found.warnings, pullRequestWarnings(gate, &run.Spec, spec)...)
	found.errs = slices.Concat(checkMetadata(run.Metadata, metadata), checkRunSpec(&run.Spec, spec), found.errs)
	return found
}

// checkTemplate is checkOneRun for the run that a batch or a schedule writes out.
func (t Templates) checkTemplate(gate *policy.Gate, run *v1alpha1.RunTemplate, at *field.Path, budget string) findings {
	spec := at.Child("spec")
	found := t.checkOneRun(gate, run, at.Child("metadata"), spec, budget)
	c := strict.Checker{Errors: found.errs}
	if run.Spec.TTLSecondsAfterFinished != nil {
		c.Problem(spec.Child("ttlSecondsAfterFinished"), "could delete a run before it is counted; remove it, as runs go with their batch or by their schedule's history limits")
	}
	if run.Spec.ContinueFrom != nil {
		c.Problem(spec.Child("continueFrom"), "is for a single run, whose author's right to read the earlier run is checked; remove it")
	}
	if run.Spec.Cancel {
		c.Problem(spec.Child("cancel"), "would end each run before it starts; remove it")
	}
	found.errs = c.Errors
	return found
}

func checkMetadata(metadata v1alpha1.TemplateMetadata, at *field.Path) field.ErrorList {
	c := strict.Checker{Errors: apivalidation.ValidateAnnotations(metadata.Annotations, at.Child("annotations"))}
	for key, value := range metadata.Labels {
		// Give each label its own path, because errors about a label that depends on an item are filtered by path.
		c.Errors = append(c.Errors, metavalidation.ValidateLabels(map[string]string{key: value}, at.Child("labels", key))...)
	}
	refuseReserved(&c, metadata.Labels, nil, at.Child("labels"))
	refuseReserved(&c, metadata.Annotations, nil, at.Child("annotations"))
	return c.Errors
}
