package webhook

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/manager/access"
	"gatehouse.dev/gatehouse/internal/resource/secrets"
	"gatehouse.dev/gatehouse/internal/text"
)

// maxRefusedNames bounds the access reviews for an object that is refused anyway.
const maxRefusedNames = 5

// neutralFields lists, by kind, the fields of a spec that say only when or how much it runs. Any other field bears on what
// is done with its Secrets.
var neutralFields = map[string][]string{
	v1alpha1.AgentScheduleKind: {
		"schedule", "timeZone", "startingDeadlineSeconds", "concurrencyPolicy", "suspend", "successfulHistoryLimit", "failedHistoryLimit",
		"runTemplate.spec.limits", "runTemplate.spec.suspend",
		"batchTemplate.spec.limits", "batchTemplate.spec.suspend", "batchTemplate.spec.template.spec.limits",
		"batchTemplate.spec.parallelism", "batchTemplate.spec.maxWaiting", "batchTemplate.spec.retries", "batchTemplate.spec.maxFailed",
	},
	v1alpha1.AgentTemplateKind: {"description", "run.limits", "run.suspend"},
}

// secretRights refuses an object whose author may not read a Secret that it names, or get a token of a ServiceAccount that
// it names. It asks only the authorizer, so a refusal does not tell whether either exists.
type secretRights struct {
	access  access.Reviewer
	manager string
}

func (s secretRights) check(ctx context.Context, req admission.Request) (findings, error) {
	var object client.Object
	switch req.Kind.Kind {
	case v1alpha1.AgentRunKind:
		object = &v1alpha1.AgentRun{}
	case v1alpha1.AgentBatchKind:
		object = &v1alpha1.AgentBatch{}
	case v1alpha1.AgentScheduleKind:
		object = &v1alpha1.AgentSchedule{}
	case v1alpha1.AgentTemplateKind:
		object = &v1alpha1.AgentTemplate{}
	case v1alpha1.ToolPolicyKind:
		object = &v1alpha1.ToolPolicy{}
	default:
		return findings{}, fmt.Errorf("cannot list the Secrets of a %s", req.Kind.Kind)
	}
	if !s.needsRights(req) {
		return findings{}, nil
	}
	if err := json.Unmarshal(req.Object.Raw, object); err != nil {
		return findings{}, fmt.Errorf("decoding the %s: %w", req.Kind.Kind, err)
	}
	refused, err := s.refused(ctx, req, secrets.References(object))
	var found findings
	for _, ref := range refused {
		found.errs = append(found.errs, field.Forbidden(ref.Path, explainRefusal(req, object, ref)))
	}
	return found, err
}

// needsRights reports whether a request decides what is done with the object's Secrets. The chart's match condition must
// pass at least these requests.
func (s secretRights) needsRights(req admission.Request) bool {
	runsOnce := req.Kind.Kind == v1alpha1.AgentRunKind || req.Kind.Kind == v1alpha1.AgentBatchKind
	switch {
	case req.Operation == admissionv1.Create:
		// The manager creates runs and batches only from objects whose authors were checked.
		return !runsOnce || req.UserInfo.Username != s.manager
	case req.SubResource == "status":
		// A batch's runs are made from the copy of an AgentTemplate in its status.
		return req.UserInfo.Username != s.manager
	case runsOnce:
		// Their CRDs allow only neutral changes of the spec. Starting a restored copy is like creating it.
		return isRestoredCopy(req.OldObject.Raw) && !isRestoredCopy(req.Object.Raw)
	}
	neutral := neutralFields[req.Kind.Kind]
	return !reflect.DeepEqual(specWithout(req.Object.Raw, neutral), specWithout(req.OldObject.Raw, neutral))
}

func isRestoredCopy(raw []byte) bool {
	var object metav1.PartialObjectMetadata
	_ = json.Unmarshal(raw, &object) // The API server sends only valid metadata.
	return v1alpha1.Restored(&object)
}

// specWithout returns a spec as it is stored. A typed spec would hide the mending of a policy's unknown key, which puts
// that policy in force.
func specWithout(raw []byte, paths []string) any {
	var object map[string]any
	_ = utiljson.Unmarshal(raw, &object) // The API server sends only objects.
	for _, path := range paths {
		unstructured.RemoveNestedField(object, strings.Split("spec."+path, ".")...)
	}
	return object["spec"]
}

// refused returns the first reference to each name that the user may not use.
func (s secretRights) refused(ctx context.Context, req admission.Request, refs []secrets.Reference) (refused []secrets.Reference, err error) {
	answers := map[access.Right]bool{}
	may := func(right access.Right) (bool, error) {
		if allowed, asked := answers[right]; asked {
			return allowed, nil
		}
		missing, err := s.access.Missing(ctx, req.UserInfo, right)
		answers[right] = err == nil && missing == nil
		return answers[right], err
	}
	reported := map[access.Right]bool{}
	for _, ref := range refs {
		// Most authors have the right to the whole namespace, which takes one review for all names.
		right := rightToName(ref.Kind, req.Namespace, ref.Name)
		allowed, err := may(rightToName(ref.Kind, req.Namespace, ""))
		if !allowed && err == nil {
			allowed, err = may(right)
		}
		if err != nil {
			return nil, err
		}
		if !allowed && !reported[right] {
			refused, reported[right] = append(refused, ref), true
		}
		if len(refused) == maxRefusedNames {
			break
		}
	}
	return refused, nil
}

// rightToName returns the right with which a person gets what a run's pod is given. For a ServiceAccount that is a token
// for a cloud's audience. Every viewer may get the ServiceAccount itself, and impersonation yields no token.
func rightToName(kind secrets.Kind, namespace, name string) access.Right {
	if kind == secrets.ServiceAccount {
		return access.Right{Verb: "create", Resource: corev1.Resource("serviceaccounts"), Subresource: "token", Namespace: namespace, Name: name}
	}
	return access.Right{Verb: "get", Resource: corev1.Resource("secrets"), Namespace: namespace, Name: name}
}

func explainRefusal(req admission.Request, object client.Object, ref secrets.Reference) string {
	action, rule := "get", "get on secrets"
	if ref.Kind == secrets.ServiceAccount {
		action, rule = "create a token of", "create on serviceaccounts/token"
	}
	otherwise := "use an AgentTemplate, whose author has that right"
	if req.Kind.Kind == v1alpha1.AgentTemplateKind || req.Kind.Kind == v1alpha1.ToolPolicyKind {
		otherwise = "have someone with that right apply this " + req.Kind.Kind
	}
	user := text.Line(req.UserInfo.Username, 256)
	if ref.Name == "" {
		return fmt.Sprintf("can stand for any %[1]s, and the user %[2]s may not %[3]s every %[1]s in the namespace %[4]s; write the name out, "+
			"or give at most %[5]d names in inline items, or ask for a Role that allows %[6]s without resourceNames, or %[7]s",
			ref.Kind, user, action, req.Namespace, secrets.MaxItemNames, rule, otherwise)
	}
	why := "naming it takes that right"
	switch run, isRun := object.(*v1alpha1.AgentRun); {
	case req.Operation == admissionv1.Update:
		why = "this update takes that right, as it changes what is done with the " + string(ref.Kind)
	case isRun && run.Spec.ContinueFrom != nil:
		why += ", also where a follow-up inherits the name"
	}
	return fmt.Sprintf("the user %[1]s may not %[2]s the %[3]s %.253[4]q in the namespace %[5]s, and %[6]s; ask for a Role that allows %[7]s with resourceNames: [%.253[4]q], or %[8]s",
		user, action, ref.Kind, ref.Name, req.Namespace, why, rule, otherwise)
}
