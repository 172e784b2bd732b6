package webhook

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/harness"
	"gatehouse.dev/gatehouse/internal/resource/provider"
	"gatehouse.dev/gatehouse/internal/resource/strict"
)

// checkHarness checks a run's harness, and refuses the other fields that cannot hold with it. at is the path of the spec.
func checkHarness(spec *v1alpha1.AgentRunSpec, at *field.Path) field.ErrorList {
	var c strict.Checker
	given, harnessAt := spec.Harness, at.Child("harness")
	if adapter, known := harness.Find(given.Name); known {
		checkHarnessAPI(&c, spec.Model, given.Name, adapter.API, at.Child("model"))
	} else {
		c.Invalid(harnessAt.Child("name"), given.Name, "is no harness; use one of "+strings.Join(harness.Names(), ", "))
	}
	if !isImageName(given.Image) {
		c.Invalid(harnessAt.Child("image"), given.Image, "must name an image that you built with the harness's program, such as registry.example.com/team/codex:1")
	}
	checkRequirements(&c, given.Resources, harnessAt.Child("resources"))
	if len(spec.FallbackModels) > 0 {
		c.Problem(at.Child("fallbackModels"), "cannot hold with a harness, which keeps its conversation in one model's form; remove harness, or write fallbackModels: []")
	}
	return c.Errors
}

// checkHarnessAPI refuses a model that is not asked in the harness's API. The model proxy does not translate.
func checkHarnessAPI(c *strict.Checker, model v1alpha1.Model, name string, api provider.API, at *field.Path) {
	p, modelName, err := provider.Parse(model.Name)
	switch {
	case model.API != "" && provider.API(model.API) != api:
		c.Problem(at.Child("api"), "is %s, but the harness %s speaks only %s; remove it, or choose another harness", model.API, name, api)
	case model.API == "" && err == nil && !p.MayServe(modelName, api, model.BaseURL):
		c.Problem(at.Child("name"), "is not known to be served in the API %s, the only one that the harness %s speaks; "+
			"choose another model or harness, or set model.api to %[1]s if its server has that API", api, name)
	}
}
