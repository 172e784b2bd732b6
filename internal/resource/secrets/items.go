package secrets

import (
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/batch"
)

// MaxItemNames bounds the names that a batch's items give, summed over the fields, because each may cost an access review.
// Past it, a field stands for any name.
const MaxItemNames = 256

// addBatch keeps a name's placeholders if the items are in a file, which can change after admission.
func (r *references) addBatch(spec *v1alpha1.AgentBatchSpec, at *field.Path) {
	var written references
	written.addRun(&spec.Template.Spec, at.Child("template", "spec"))
	room := MaxItemNames
	for _, ref := range written {
		names := []string{ref.Name}
		if hasPlaceholder(ref.Name) && spec.ItemsFrom == nil {
			if given, known := itemNames(ref.Name, spec.Items, room); known {
				names, room = given, room-len(given)
			} else {
				room = 0
			}
		}
		for _, name := range names {
			*r = append(*r, Reference{ref.Path, ref.Kind, name})
		}
	}
}

// itemNames returns the different names that the items make of a pattern. known is false if the pattern or an item is
// faulty, or if there are more names than the limit.
func itemNames(pattern string, items []v1alpha1.BatchItem, limit int) (names []string, known bool) {
	// The batch's own substitution gives the names that its runs will have. Any text field can carry the pattern.
	template, errs := batch.Compile(v1alpha1.RunTemplate{Spec: v1alpha1.AgentRunSpec{Prompt: pattern}}, field.NewPath("template"))
	if len(errs) > 0 || limit == 0 || template.Check(items) != nil {
		return nil, false
	}
	found := sets.New[string]()
	for _, item := range items {
		run, err := template.Render(item)
		if err != nil {
			return nil, false
		}
		found.Insert(run.Spec.Prompt)
		if found.Len() > limit {
			return nil, false
		}
	}
	return sets.List(found), true
}
