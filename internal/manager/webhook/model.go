package webhook

import (
	"cmp"
	"net/http"
	"strings"
	"unicode"

	"golang.org/x/net/http/httpguts"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/provider"
	"gatehouse.dev/gatehouse/internal/resource/strict"
)

func checkModel(model v1alpha1.Model, at *field.Path) field.ErrorList {
	errs := append(checkProvider(model, at), provider.CheckIdentity(model, at)...)
	if window := cmp.Or(model.ContextWindow, v1alpha1.DefaultContextWindow); model.MaxOutputTokens >= window {
		errs = append(errs, strict.Problem(at.Child("maxOutputTokens"), "fills the contextWindow of %d tokens; lower it, or raise that", window))
	}
	if ref := model.APIKeySecretRef; ref != nil {
		errs = append(errs, checkSecretKey(*ref, at.Child("apiKeySecretRef"))...)
	}
	seen := map[string]bool{}
	for i, header := range model.Headers {
		name := http.CanonicalHeaderKey(header.Name)
		if seen[name] {
			errs = append(errs, strict.Problem(at.Child("headers").Index(i).Child("name"), "repeats an earlier header; give one, with its values joined by commas"))
		}
		seen[name] = true
		errs = append(errs, checkHeader(header, model, at.Child("headers").Index(i))...)
	}
	return errs
}

func checkProvider(model v1alpha1.Model, at *field.Path) (errs field.ErrorList) {
	if model.Name == "" {
		return field.ErrorList{field.Required(at.Child("name"), "give provider:model, such as "+provider.ExampleOpenAI)}
	}
	p, name, err := provider.Parse(model.Name)
	if err != nil {
		return field.ErrorList{strict.Problem(at.Child("name"), "%v", err)}
	}
	if p, err = p.For(name, provider.API(model.API), model.BaseURL); err != nil {
		return field.ErrorList{strict.Problem(at.Child("api"), "%v", err)}
	}
	if _, err := p.Endpoint(model.BaseURL); err != nil {
		errs = append(errs, strict.Problem(at.Child("baseURL"), "%v", err))
	}
	if model.BaseURL == "" && p.NeedsKey && model.APIKeySecretRef == nil {
		errs = append(errs, field.Required(at.Child("apiKeySecretRef"), p.Name+" needs an API key; give the name and the key of a Secret that holds it"))
	}
	return errs
}

// checkHeader never quotes a value, which may be a credential.
func checkHeader(header v1alpha1.ModelHeader, model v1alpha1.Model, at *field.Path) (errs field.ErrorList) {
	problem := func(child, message string) { errs = append(errs, strict.Problem(at.Child(child), "%s", message)) }
	switch {
	case !httpguts.ValidHeaderFieldName(header.Name):
		problem("name", `is no header's name; use letters, digits and "-", with no colon or space, such as X-Team`)
	case provider.IsReserved(header.Name):
		problem("name", "is a header that Gatehouse sets itself; remove it")
	case provider.CarriesKey(header.Name) && (model.APIKeySecretRef != nil || model.Identity != nil):
		problem("name", "would replace the model's key; remove it, or use the header in which the gateway takes a key of its own")
	case provider.CarriesKey(header.Name) && header.SecretKeyRef == nil:
		problem("name", "carries a key, which whoever reads the run would see; put the key in a Secret, and name that in apiKeySecretRef")
	}
	switch {
	case header.SecretKeyRef != nil && header.Value != "":
		problem("value", "is given together with secretKeyRef; keep one of them")
	case header.SecretKeyRef != nil:
		errs = append(errs, checkSecretKey(*header.SecretKeyRef, at.Child("secretKeyRef"))...)
	case strings.ContainsFunc(header.Value, unicode.IsControl):
		problem("value", "holds a newline or another control character; write it on one line, in quotes")
	case strings.TrimSpace(header.Value) == "":
		problem("value", "is missing; give a value, or a secretKeyRef")
	}
	return errs
}

func checkSecretKey(ref v1alpha1.SecretKeyReference, at *field.Path) field.ErrorList {
	errs := checkName(ref.Name, at.Child("name"), "Secret")
	if len(validation.IsConfigMapKey(ref.Key)) > 0 {
		errs = append(errs, strict.Problem(at.Child("key"), "must name a key of the Secret, such as apiKey"))
	}
	return errs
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
