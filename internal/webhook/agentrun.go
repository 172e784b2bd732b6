package webhook

import (
	"context"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/provider"
	"gatehouse.dev/gatehouse/internal/strict"
	"gatehouse.dev/gatehouse/internal/text"
	"gatehouse.dev/gatehouse/internal/workspace"
)

// The limits of Linux file systems.
const (
	maxFileName = 255
	maxFilePath = 4000
)

// checkRun checks a new run. Updates are left to the CRD, so that a run can be cancelled while the
// manager is away.
func checkRun(_ context.Context, req admission.Request) (findings, error) {
	var run v1alpha1.AgentRun
	if json.Unmarshal(req.Object.Raw, &run) != nil {
		return findings{}, nil //nolint:nilerr // the schema refuses a value of the wrong type, and names its field
	}
	errs := checkRunSpec(&run.Spec, field.NewPath("spec"))
	if len(run.Name) > validation.LabelValueMaxLength {
		errs = append(errs, strict.Problem(field.NewPath("metadata", "name"),
			"has %d characters; shorten it to %d, as it becomes a label value", len(run.Name), validation.LabelValueMaxLength))
	}
	return findings{errs: errs}, nil
}

func checkRunSpec(spec *v1alpha1.AgentRunSpec, at *field.Path) field.ErrorList {
	errs := checkModel(spec.Model, at.Child("model"))
	if strings.TrimSpace(spec.Prompt) == "" {
		errs = append(errs, field.Required(at.Child("prompt"), "write the task that the agent is to do"))
	}
	if ref := spec.PolicyRef; ref != nil {
		errs = append(errs, checkName(ref.Name, at.Child("policyRef", "name"), v1alpha1.ToolPolicyKind)...)
	}
	if spec.Workspace != nil {
		errs = append(errs, checkFiles(spec.Workspace.Files, at.Child("workspace", "files"))...)
	}
	if spec.Toolbox != nil {
		errs = append(errs, checkToolbox(spec.Toolbox, at.Child("toolbox"))...)
	}
	if spec.Pod != nil {
		errs = append(errs, checkPod(spec.Pod, at.Child("pod"))...)
	}
	for i, p := range spec.OutputPaths() {
		if _, err := workspace.Clean(p); err != nil {
			errs = append(errs, field.Invalid(at.Child("outputs", "paths").Index(i), p, err.Error()))
		}
	}
	return errs
}

func checkModel(model v1alpha1.Model, at *field.Path) field.ErrorList {
	var errs field.ErrorList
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
	if ref := model.APIKeySecretRef; ref != nil {
		errs = append(errs, checkName(ref.Name, at.Child("apiKeySecretRef", "name"), "Secret")...)
		if len(validation.IsConfigMapKey(ref.Key)) > 0 {
			errs = append(errs, strict.Problem(at.Child("apiKeySecretRef", "key"), "must name a key of the Secret, such as apiKey"))
		}
	}
	return errs
}

func checkName(name string, at *field.Path, kind string) field.ErrorList {
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return field.ErrorList{strict.Problem(at, `must be the name of a %s in this namespace: lower-case letters, digits, "-" and "."`, kind)}
	}
	return nil
}

func checkFiles(files map[string]string, at *field.Path) field.ErrorList {
	var errs field.ErrorList
	problem := func(name, format string, args ...any) {
		errs = append(errs, strict.Problem(at.Key(text.Line(name, 200)), format, args...))
	}
	spelling := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		clean, err := workspace.Clean(name)
		tooLong := slices.ContainsFunc(strings.Split(clean, "/"), func(part string) bool { return len(part) > maxFileName })
		switch other, taken := spelling[clean]; {
		case err != nil:
			problem(name, "the path %v", err)
		case clean == "." || strings.HasSuffix(name, "/"):
			problem(name, "the path names a directory; name a file in it")
		case tooLong || len(clean) > maxFilePath:
			problem(name, "the path is too long; keep it to %d bytes, and each name in it to %d", maxFilePath, maxFileName)
		case taken:
			problem(name, "is the same file as %q; remove one of them", other)
		default:
			spelling[clean] = name
		}
	}
	for _, clean := range slices.Sorted(maps.Keys(spelling)) {
		for dir := path.Dir(clean); dir != "."; dir = path.Dir(dir) {
			if file, isFile := spelling[dir]; isFile {
				problem(spelling[clean], "needs %q to be a directory, but that is given as a file; rename one of them", file)
			}
		}
	}
	return errs
}
