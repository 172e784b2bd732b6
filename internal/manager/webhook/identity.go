package webhook

import (
	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/provider"
	"gatehouse.dev/gatehouse/internal/resource/strict"
)

func checkIdentity(model v1alpha1.Model, at *field.Path) field.ErrorList {
	return provider.CheckIdentity(model, at)
}

// checkServiceAccount refuses a fallback model that names another ServiceAccount than an earlier model.
func checkServiceAccount(spec *v1alpha1.AgentRunSpec, at *field.Path) (errs field.ErrorList) {
	name := spec.ServiceAccountName()
	for i, fallback := range spec.FallbackModels {
		if id := fallback.Identity; id != nil && id.ServiceAccountName != name {
			errs = append(errs, strict.Problem(at.Child("fallbackModels").Index(i).Child("identity", "serviceAccountName"),
				"differs from an earlier model's, and a pod has one ServiceAccount; write %q, and have each cloud trust that", name))
		}
	}
	return errs
}
