// Package requestrun works out the run that an AgentRequest asks for. Admission checks that run. The controller works it
// out again before it creates it, because the template may have changed in between.
package requestrun

import (
	"context"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/runtemplate"
	"gatehouse.dev/gatehouse/internal/resource/strict"
)

// maxNamedTemplates keeps the message about a missing template readable.
const maxNamedTemplates = 20

// TemplatePath is the field that names a request's template.
var TemplatePath = field.NewPath("spec", "templateRef", "name")

// NoTemplateError says that a request's template does not exist, and names those that do.
type NoTemplateError struct{ message string }

func (e *NoTemplateError) Error() string { return e.message }

// Render returns a request's run, or the errors that keep the request from having one. For a missing template, its error
// is a *NoTemplateError.
func Render(ctx context.Context, apiReader client.Reader, request *v1alpha1.AgentRequest) (run v1alpha1.RunTemplate, errs field.ErrorList, err error) {
	var earlier *v1alpha1.ContinueFrom
	if request.Spec.ContinueFrom != nil {
		if earlier, errs, err = earlierRun(ctx, apiReader, request); earlier == nil {
			return run, errs, err
		}
	}
	name := request.Spec.TemplateRef.Name
	if !isName(name) {
		return run, field.ErrorList{strict.Problem(TemplatePath, `must be the name of an AgentTemplate: lower-case letters, digits, "-" and "."`)}, nil
	}
	template := &v1alpha1.AgentTemplate{}
	switch err := apiReader.Get(ctx, client.ObjectKey{Namespace: request.Namespace, Name: name}, template); {
	case apierrors.IsNotFound(err):
		return run, nil, noTemplate(ctx, apiReader, request.Namespace, name)
	case err != nil:
		return run, nil, fmt.Errorf("reading the template %s: %w", name, err)
	case earlier != nil && template.Spec.ForbidFollowUps:
		return run, field.ErrorList{field.Forbidden(FollowUpPath, "the template "+name+" forbids follow-ups; make a new request")}, nil
	}
	compiled, errs := runtemplate.Compile(&template.Spec, field.NewPath("spec"))
	if len(errs) > 0 {
		return run, field.ErrorList{strict.Problem(TemplatePath, "the template %s is invalid, and its author must mend it: %v", name, errs[0])}, nil
	}
	run, errs = compiled.Render(request.Spec.Parameters, field.NewPath("spec", "parameters"))
	defaultUnattended(&run.Spec, request)
	if earlier != nil {
		run.Spec.Prompt, run.Spec.ContinueFrom = request.Spec.ContinueFrom.Message, earlier
	}
	return run, errs, nil
}

func noTemplate(ctx context.Context, apiReader client.Reader, namespace, name string) error {
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(v1alpha1.AgentTemplateKind + "List"))
	if err := apiReader.List(ctx, list, client.InNamespace(namespace), client.Limit(maxNamedTemplates)); err != nil {
		return fmt.Errorf("listing templates: %w", err)
	}
	var names []string
	for i := range list.Items {
		names = append(names, list.Items[i].Name)
	}
	others := "it has " + strings.Join(names, ", ")
	if len(names) == 0 {
		others = "it has none yet, and a policy author can create one"
	} else if list.Continue != "" {
		others += " and more"
	}
	return &NoTemplateError{fmt.Sprintf("the namespace %s has no AgentTemplate %s; %s", namespace, name, others)}
}

func isName(name string) bool { return len(validation.IsDNS1123Subdomain(name)) == 0 }
