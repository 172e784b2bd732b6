package harness

import (
	"cmp"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// ModelOf returns a run's model. If the run has a harness, the model's API defaults to the one that the harness speaks.
func ModelOf(spec *v1alpha1.AgentRunSpec) v1alpha1.Model {
	model := spec.Model
	if spec.Harness != nil {
		model.API = cmp.Or(model.API, v1alpha1.ModelAPI(adapters[spec.Harness.Name].API))
	}
	return model
}
