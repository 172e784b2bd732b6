package webhook

import (
	"context"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/resource/batch"
	"gatehouse.dev/gatehouse/internal/resource/strict"
)

// itemDependentParts returns a template without the large fields whose validity no item can change, so that they are
// not checked again for each of thousands of items.
func itemDependentParts(run v1alpha1.RunTemplate, template *batch.Template, at *field.Path) v1alpha1.RunTemplate {
	fixed := func(name string, more ...string) bool {
		return !template.Depends(at.Child("spec").Child(name, more...).String())
	}
	spec := run.Spec.DeepCopy()
	spec.Instructions, spec.Deps, spec.Verify = "", nil, nil
	if blank, err := template.Render(nil); err == nil && strings.TrimSpace(blank.Spec.Prompt) != "" {
		spec.Prompt = "not blank"
	}
	if fixed("outputSchema") {
		spec.OutputSchema = nil
	}
	if fixed("toolbox") {
		spec.Toolbox = nil
	}
	if fixed("pod") {
		spec.Pod = nil
	}
	if spec.Workspace != nil && fixed("workspace", "files") && fixed("workspace", "volumes") {
		spec.Workspace.Files, spec.Workspace.BinaryFiles, spec.Workspace.FileModes = nil, nil, nil
	}
	return v1alpha1.RunTemplate{Metadata: run.Metadata, Spec: *spec}
}

// checkItems returns the errors of the first item whose run would be refused. at is the path of the batch's spec.
func (t Templates) checkItems(ctx context.Context, gate *policy.Gate, source v1alpha1.RunTemplate, spec *v1alpha1.AgentBatchSpec, at *field.Path) (field.ErrorList, error) {
	template, errs := batch.Compile(source, at.Child("template"))
	branches := itemBranches{}
	for i := 0; i < len(spec.Items) && len(errs) == 0 && ctx.Err() == nil; i++ {
		run, err := template.Render(spec.Items[i])
		if err != nil {
			return nil, fmt.Errorf("making the run of item %d: %w", i, err)
		}
		for _, fieldErr := range t.checkTemplate(gate, &run, at.Child("template"), spec.Limits.Cost).errs {
			errs = append(errs, strict.Problem(at.Child("items").Index(i), "gives %v", fieldErr))
		}
		if len(errs) == 0 {
			errs = branches.claim(&run.Spec, i, at.Child("items").Index(i))
		}
	}
	return errs, ctx.Err()
}
