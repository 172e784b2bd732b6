package webhook

import (
	"context"
	"encoding/json"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/harness"
	"gatehouse.dev/gatehouse/internal/resource/outputschema"
	"gatehouse.dev/gatehouse/internal/resource/s3spec"
	"gatehouse.dev/gatehouse/internal/resource/strict"
)

// checkRun validates a new run. The CRD validates updates, so that a run can be cancelled while the manager is down.
func checkRun(_ context.Context, req admission.Request) (findings, error) {
	var run v1alpha1.AgentRun
	if req.Operation == admissionv1.Update || json.Unmarshal(req.Object.Raw, &run) != nil {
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
	var errs field.ErrorList
	if spec.Harness != nil {
		errs = checkHarness(spec, at)
	}
	model := spec.Model
	if len(errs) == 0 { // A refused harness must not cause a second error about its API.
		model = harness.ModelOf(spec)
	}
	errs = append(errs, checkModel(model, at.Child("model"))...)
	for i, fallback := range spec.FallbackModels {
		errs = append(errs, checkModel(fallback, at.Child("fallbackModels").Index(i))...)
	}
	errs = append(errs, checkServiceAccount(spec, at)...)
	if v := spec.Verify; v != nil && (strings.TrimSpace(v.Command) == "" || strings.Contains(v.Command, "\x00")) {
		errs = append(errs, strict.Problem(at.Child("verify", "command"), "must be a shell command with no NUL character, such as go test ./..."))
	}
	if schema := spec.OutputSchema; schema != nil {
		if _, err := outputschema.Compile(schema.Raw); err != nil {
			errs = append(errs, strict.Problem(at.Child("outputSchema"), "%v", err))
		}
	}
	if store := spec.S3(); store != nil {
		errs = append(errs, s3spec.Check(*store, at.Child("outputs", "s3"))...)
	}
	if strings.TrimSpace(spec.Prompt) == "" {
		errs = append(errs, field.Required(at.Child("prompt"), "write the task that the agent is to do"))
	}
	if ref := spec.PolicyRef; ref != nil {
		errs = append(errs, checkName(ref.Name, at.Child("policyRef", "name"), v1alpha1.ToolPolicyKind)...)
	}
	if spec.Workspace != nil {
		errs = append(errs, checkWorkspace(spec.Workspace, at.Child("workspace"))...)
	}
	errs = append(errs, checkPullRequest(spec, at)...)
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

func checkName(name string, at *field.Path, kind string) field.ErrorList {
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return field.ErrorList{strict.Problem(at, `must be the name of a %s in this namespace: lower-case letters, digits, "-" and "."`, kind)}
	}
	return nil
}
