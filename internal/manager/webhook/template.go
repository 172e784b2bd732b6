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
		return t.batch(ctx, req.Namespace, &b.Spec, field.NewPath("spec"))
	}
	if addsCostLimit(req) {
		found.errs = checkAddedCostLimit(t.Prices, &b.Spec.Template.Spec, money.OfBatch(b.Status.Usage))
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
	case reflect.DeepEqual(s.Spec.RunTemplate, old.Spec.RunTemplate) && reflect.DeepEqual(s.Spec.BatchTemplate, old.Spec.BatchTemplate):
	case run != nil:
		var gate *policy.Gate
		gate, found, err = guardrails{apiReader: t.APIReader}.gateFor(ctx, req.Namespace, &run.Spec)
		if gate != nil {
			found = t.checkTemplate(gate, run, at.Child("runTemplate"), "")
		}
	case batch != nil:
		found, err = t.batch(ctx, req.Namespace, &batch.Spec, at.Child("batchTemplate", "spec"))
		c.Errors = append(c.Errors, checkMetadata(batch.Metadata, at.Child("batchTemplate", "metadata"))...)
		if batch.Spec.Cancel {
			c.Problem(at.Child("batchTemplate", "spec", "cancel"), "would end each batch before it starts; remove it")
		}
	}
	found.errs = append(c.Errors, found.errs...)
	return found, err
}

// CheckItems validates the runs that a batch would create from the items of a file.
func (t Templates) CheckItems(ctx context.Context, b *v1alpha1.AgentBatch, file batch.File) (refusal, err error) {
	spec := b.Spec
	spec.Items, spec.ItemsFrom = file.Items, nil
	found, err := t.batch(ctx, b.Namespace, &spec, field.NewPath("spec"))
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

func (t Templates) batch(ctx context.Context, namespace string, spec *v1alpha1.AgentBatchSpec, at *field.Path) (findings, error) {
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
	found.errs = slices.DeleteFunc(found.errs, func(fieldErr *field.Error) bool {
		model := byModelName.FindStringSubmatch(fieldErr.Field)
		return template.Depends(fieldErr.Field) || model != nil && template.Depends(model[1]+".name")
	})
	if from := spec.ItemsFrom; from != nil {
		found.errs = append(found.errs, checkName(from.ConfigMapKeyRef.Name, at.Child("itemsFrom", "configMapKeyRef", "name"), "ConfigMap")...)
		if _, err := batch.Encoding(from.Encoding); err != nil {
			found.errs = append(found.errs, strict.Problem(at.Child("itemsFrom", "encoding"), "%v", err))
		}
	}
	if len(spec.Items) > manyItems {
		found.warnings = append(found.warnings, fmt.Sprintf("%s: all %d are stored again as each run ends; use itemsFrom to spare the cluster that", at.Child("items"), len(spec.Items)))
	}
	if fieldErr := template.Check(spec.Items); fieldErr != nil {
		found.errs = append(found.errs, strict.Problem(at.Child("items"), "%v", fieldErr))
	}
	if len(found.errs) == 0 {
		found.errs, err = t.checkItems(ctx, gate, itemDependentParts(spec.Template, template, at.Child("template")), spec, at)
	}
	return found, err
}

// checkTemplate checks one run. budget is the limit on the cost of its batch, if it has one.
func (t Templates) checkTemplate(gate *policy.Gate, run *v1alpha1.RunTemplate, at *field.Path, budget string) (found findings) {
	spec := at.Child("spec")
	found.errs, found.warnings = gate.CheckRun(&run.Spec, spec)
	found.add(checkPrices(gate, t.Prices, &run.Spec, spec, budget))
	found.warnings = append(found.warnings, pullRequestWarnings(gate, &run.Spec, spec)...)
	c := strict.Checker{Errors: slices.Concat(checkMetadata(run.Metadata, at.Child("metadata")), checkRunSpec(&run.Spec, spec), found.errs)}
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
