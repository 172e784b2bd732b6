package webhook

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/resource/provider"
	"gatehouse.dev/gatehouse/internal/resource/runtemplate"
	"gatehouse.dev/gatehouse/internal/resource/strict"
	"gatehouse.dev/gatehouse/internal/text"
)

// sampleValue stands for any parameter. Its slash gives a repository the owner and the name that a pull request needs.
const sampleValue = "PARAMETER/PARAMETER"

// checkAgentTemplate validates an AgentTemplate. What depends on a parameter is checked when the parameter is given.
func (t Templates) checkAgentTemplate(ctx context.Context, req admission.Request) (findings, error) {
	var object v1alpha1.AgentTemplate
	if err := json.Unmarshal(req.Object.Raw, &object); err != nil {
		return findings{errs: field.ErrorList{undecodable(err)}}, nil
	}
	at := field.NewPath("spec")
	template, errs := runtemplate.Compile(&object.Spec, at)
	if len(errs) > 0 {
		return findings{errs: errs}, nil
	}
	gate, found, err := guardrails{apiReader: t.APIReader}.gateFor(ctx, req.Namespace, &object.Spec.Run)
	if gate == nil {
		return found, err
	}
	found, err = t.checkFixedParts(gate, template, at, "")
	found.warnings = append(found.warnings, template.Warnings()...)
	return found, err
}

// undecodable explains a value of the wrong type, which the CRD's schema has not seen yet in the mutating phase.
func undecodable(err error) *field.Error {
	const advice = "write the value out, as only text takes a placeholder"
	if wrong, is := errors.AsType[*json.UnmarshalTypeError](err); is {
		return strict.Problem(field.NewPath(text.Line(wrong.Field, 200)), "cannot be of the type %s; %s", text.Line(wrong.Value, 64), advice)
	}
	return strict.Problem(field.NewPath("spec", "run"), "cannot be read: %s; %s", text.Line(err.Error(), 200), advice)
}

// checkFixedParts applies the checks of a single run to what no parameter changes. at is the path that the template was
// compiled with, and budget is the limit on the cost of a batch that uses it.
func (t Templates) checkFixedParts(gate *policy.Gate, template *runtemplate.Template, at *field.Path, budget string) (findings, error) {
	sample, err := template.Sample(sampleValue)
	if err != nil {
		return findings{}, fmt.Errorf("making a sample of the template's run: %w", err)
	}
	spec := at.Child("run")
	found := t.checkOneRun(gate, &sample, at.Child("runMetadata"), spec, budget)
	found.errs = withoutDependent(found.errs, template.Depends)

	// No parameter changes the host of a repository, or the provider of a model.
	if address := spec.Child("workspace", "git", "url").String(); template.Depends(address) {
		for _, fieldErr := range checkRunSpec(&sample.Spec, spec) {
			if fieldErr.Field == address {
				found.errs = append(found.errs, fieldErr)
			}
		}
	}
	for at, model := range modelsOf(&sample.Spec, spec) {
		if _, _, err := provider.Parse(model.Name); err != nil && template.Depends(at.Child("name").String()) {
			found.errs = append(found.errs, strict.Problem(at.Child("name"), "%v", err))
		}
	}
	// A guardrail in Audit would warn about the sample.
	found.warnings = slices.DeleteFunc(found.warnings, func(warning string) bool { return strings.Contains(warning, sampleValue) })
	return found, nil
}
