package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/batch"
	"gatehouse.dev/gatehouse/internal/resource/runtemplate"
	"gatehouse.dev/gatehouse/internal/text"
)

const maxNamedTemplates = 10

// Templates returns the templates of the client's namespace.
func (c *Client) Templates(ctx context.Context) ([]*v1alpha1.AgentTemplate, error) {
	return list[*v1alpha1.AgentTemplate](ctx, c, selection{agentTemplates, c.Namespace, ""})
}

// Template is an AgentTemplate that is ready to take parameters.
type Template struct {
	Object   *v1alpha1.AgentTemplate
	Compiled *runtemplate.Template
}

// Template returns a template of the client's namespace. If there is none of that name, the error names the others.
func (c *Client) Template(ctx context.Context, name string) (Template, error) {
	object, err := get[v1alpha1.AgentTemplate](ctx, c.gatehouse, c.Namespace, agentTemplates, name)
	if apierrors.IsNotFound(err) {
		if all, _ := c.Templates(ctx); len(all) > 0 { // The first error stands if there is no list.
			err = fmt.Errorf("%w, which has %s", err, text.List(all, maxNamedTemplates, (*v1alpha1.AgentTemplate).GetName))
		}
	}
	if err != nil {
		return Template{}, err
	}
	return CompileTemplate(object)
}

// CompileTemplate reads a template's parameters and placeholders.
func CompileTemplate(object *v1alpha1.AgentTemplate) (Template, error) {
	compiled, errs := runtemplate.Compile(&object.Spec, field.NewPath("spec"))
	if len(errs) > 0 {
		return Template{}, fmt.Errorf("the template %s is invalid, or is for a newer version of Gatehouse: %w", object.Name, errs.ToAggregate())
	}
	return Template{object, compiled}, nil
}

// ParameterError is the error about parameters that a template does not take.
type ParameterError struct {
	Template Template
	Err      error
}

func (e ParameterError) Error() string { return e.Err.Error() }
func (e ParameterError) Unwrap() error { return e.Err }

func (t Template) refusal(errs field.ErrorList) error {
	return ParameterError{t, errors.Join(errs.ToAggregate().Errors()...)}
}

// Parse gives the texts of some parameters the types of the template's schema, and lays them over base, which may be nil.
// It returns nil for no parameters.
func (t Template) Parse(base *runtime.RawExtension, texts map[string]string) (*runtime.RawExtension, error) {
	values, errs := t.Compiled.Decode(base, field.NewPath("parameters"))
	if len(errs) > 0 {
		return nil, t.refusal(errs)
	}
	parsed, err := t.Compiled.Parse(texts)
	if err != nil {
		return nil, ParameterError{t, err}
	}
	maps.Copy(values, parsed)
	if len(values) == 0 {
		return nil, nil
	}
	encoded, err := json.Marshal(values)
	return &runtime.RawExtension{Raw: encoded}, err
}

// RequestParameters is Parse for all parameters of a request. It also checks them as admission will.
func (t Template) RequestParameters(texts map[string]string) (*runtime.RawExtension, error) {
	parameters, err := t.Parse(nil, texts)
	if err != nil {
		return nil, err
	}
	if _, errs := t.Compiled.Render(parameters, field.NewPath("parameters")); len(errs) > 0 {
		return nil, t.refusal(errs)
	}
	return parameters, nil
}

// ForBatch returns the template as a batch uses it, with the parameters that all items share.
func (t Template) ForBatch(shared *runtime.RawExtension) (*batch.Template, error) {
	template, errs := batch.CompileNamed(&t.Object.Spec, shared, field.NewPath("spec"))
	if len(errs) > 0 {
		return nil, t.refusal(errs)
	}
	return template, nil
}
