package webhook

import (
	"cmp"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/provider"
	"gatehouse.dev/gatehouse/internal/strict"
)

func checkModel(model v1alpha1.Model, at *field.Path) field.ErrorList {
	errs := checkIdentity(model, at)
	switch p, _, err := provider.Parse(model.Name); {
	case model.Name == "":
		errs = append(errs, field.Required(at.Child("name"), "give provider:model, such as openai:gpt-4o-mini"))
	case err != nil:
		errs = append(errs, strict.Problem(at.Child("name"), "%v", err))
	default:
		if _, err := p.Endpoint(model.BaseURL); err != nil {
			errs = append(errs, strict.Problem(at.Child("baseURL"), "%v", err))
		}
		if model.BaseURL == "" && p.NeedsKey && model.APIKeySecretRef == nil {
			errs = append(errs, field.Required(at.Child("apiKeySecretRef"), p.Name+" needs an API key; give the name and the key of a Secret that holds it"))
		}
	}
	if window := cmp.Or(model.ContextWindow, v1alpha1.DefaultContextWindow); model.MaxOutputTokens >= window {
		errs = append(errs, strict.Problem(at.Child("maxOutputTokens"), "fills the contextWindow of %d tokens; lower it, or raise that", window))
	}
	if ref := model.APIKeySecretRef; ref != nil {
		errs = append(errs, checkName(ref.Name, at.Child("apiKeySecretRef", "name"), "Secret")...)
		if len(validation.IsConfigMapKey(ref.Key)) > 0 {
			errs = append(errs, strict.Problem(at.Child("apiKeySecretRef", "key"), "must name a key of the Secret, such as apiKey"))
		}
	}
	return errs
}
