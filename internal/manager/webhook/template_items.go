package webhook

import (
	"context"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/batch"
	"gatehouse.dev/gatehouse/internal/resource/strict"
)

// itemDependentParts returns a template without the large fields whose validity no item can change, so that they are
// not checked again for each of thousands of items. blankPrompt is the prompt without any values, and at is the path of
// the run's spec.
func itemDependentParts(run v1alpha1.RunTemplate, blankPrompt string, depends func(path string) bool, at *field.Path) v1alpha1.RunTemplate {
	fixed := func(name string, more ...string) bool { return !depends(at.Child(name, more...).String()) }
	spec := run.Spec.DeepCopy()
	spec.Instructions, spec.Deps, spec.Verify = "", nil, nil
	if strings.TrimSpace(blankPrompt) != "" {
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

// checkItems returns the errors of the first item whose run would be refused. at is the path of the items.
func checkItems(ctx context.Context, template *batch.Template, items []v1alpha1.BatchItem, at *field.Path, check func(*v1alpha1.RunTemplate) findings) (errs field.ErrorList, err error) {
	branches := itemBranches{}
	for i := 0; i < len(items) && len(errs) == 0 && ctx.Err() == nil; i++ {
		run, err := template.Render(items[i])
		if err != nil {
			return nil, fmt.Errorf("making the run of item %d: %w", i, err)
		}
		for _, fieldErr := range check(&run).errs {
			errs = append(errs, strict.Problem(at.Index(i), "gives %v", fieldErr))
		}
		if len(errs) == 0 {
			errs = branches.claim(&run.Spec, i, at.Index(i))
		}
	}
	return errs, ctx.Err()
}
