package requestrun

import (
	"context"
	"fmt"
	"reflect"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/strict"
)

// FollowUpPath is the field that names the request to continue.
var FollowUpPath = field.NewPath("spec", "continueFrom", "request")

// Earlier returns the request that a follow-up names, or nil if there is none.
func Earlier(ctx context.Context, apiReader client.Reader, namespace, name string) (*v1alpha1.AgentRequest, error) {
	if !isName(name) {
		return nil, nil
	}
	earlier := &v1alpha1.AgentRequest{}
	switch err := apiReader.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, earlier); {
	case apierrors.IsNotFound(err), earlier.DeletionTimestamp != nil:
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("reading the request %s: %w", name, err)
	}
	return earlier, nil
}

// earlierRun returns the run that a follow-up continues, or why it may not.
func earlierRun(ctx context.Context, apiReader client.Reader, request *v1alpha1.AgentRequest) (*v1alpha1.ContinueFrom, field.ErrorList, error) {
	from, creator := request.Spec.ContinueFrom, request.Annotations[v1alpha1.CreatorAnnotation]
	earlier, err := Earlier(ctx, apiReader, request.Namespace, from.Request)
	if err != nil {
		return nil, nil, err
	}
	var c strict.Checker
	switch spec := field.NewPath("spec"); {
	case earlier == nil:
		c.Problem(FollowUpPath, "there is no request %q in the namespace %s", from.Request, request.Namespace)
	case creator == "" || earlier.Annotations[v1alpha1.CreatorAnnotation] != creator:
		c.Problem(FollowUpPath, "%s is another person's request, and you can continue only your own; make a new request", earlier.Name)
	case !earlier.Status.Phase.Final():
		c.Problem(FollowUpPath, "the request %s has not ended; wait for it, or cancel it", earlier.Name)
	case earlier.Status.RunUID == "":
		c.Problem(FollowUpPath, "the request %s ended without a run; make a new request", earlier.Name)
	case from.RunUID != earlier.Status.RunUID:
		c.Problem(FollowUpPath, "%s has another run than continueFrom.runUID names; to continue its present run, make a request without runUID", earlier.Name)
	case request.Spec.TemplateRef != earlier.Spec.TemplateRef:
		c.Problem(spec.Child("templateRef"), "cannot change, as a follow-up has the template of %s; remove it", earlier.Name)
	case !reflect.DeepEqual(valuesOf(request.Spec.Parameters), valuesOf(earlier.Spec.Parameters)):
		c.Problem(spec.Child("parameters"), "cannot change, as a follow-up has the parameters of %s; remove them", earlier.Name)
	default:
		return &v1alpha1.ContinueFrom{Run: earlier.Status.RunName, UID: earlier.Status.RunUID}, nil, nil
	}
	return nil, c.Errors, nil
}

// valuesOf decodes parameters. It returns nil if there are none.
func valuesOf(parameters *runtime.RawExtension) (values map[string]any) {
	if parameters != nil {
		_ = utiljson.Unmarshal(parameters.Raw, &values) // The schema allows only an object.
	}
	if len(values) == 0 {
		return nil
	}
	return values
}
