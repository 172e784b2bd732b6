package webhook

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"gomodules.xyz/jsonpatch/v2"
	admissionv1 "k8s.io/api/admission/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/manager/access"
	"gatehouse.dev/gatehouse/internal/manager/requestrun"
	"gatehouse.dev/gatehouse/internal/resource/strict"
)

// maxRequestBytes leaves room in etcd for the run's output and result, which the request's status repeats.
const maxRequestBytes = 1 << 20

// inheritedByRequest names what a follow-up takes from the request that it continues.
var inheritedByRequest = inheritance{"templateRef": nil, "parameters": nil, "continueFrom": {}}

// requests admits AgentRequests.
type requests struct {
	templates Templates
	followUps followUps
}

// complete fills in a follow-up's template, parameters and run, and then calls the next handler with the result. On an
// update it puts them back, so that the manifest that created a follow-up can replace it.
func (r requests) complete(next admission.HandlerFunc) admission.HandlerFunc {
	return func(ctx context.Context, req admission.Request) admission.Response {
		var object fields
		_ = json.Unmarshal(req.Object.Raw, &object) // The API server sends only objects.
		spec := object.object("spec")
		if spec.object("continueFrom") == nil {
			return next(ctx, req)
		}
		theirs, err := r.inheritable(ctx, req, spec)
		if err != nil {
			return admission.Errored(http.StatusInternalServerError, err)
		}
		spec.inherit(theirs, inheritedByRequest)
		object["spec"] = encode(spec)
		req.Object.Raw = encode(object)
		response := next(ctx, req)
		if response.Allowed {
			response.Patches = append(response.Patches, jsonpatch.NewOperation("add", "/spec", spec))
		}
		return response
	}
}

// inheritable returns the spec that fills in a follow-up. It is nil if the earlier request is not the user's, which check
// then refuses.
func (r requests) inheritable(ctx context.Context, req admission.Request, spec fields) (theirs fields, err error) {
	if req.Operation == admissionv1.Update {
		_ = json.Unmarshal(req.OldObject.Raw, &theirs) // The API server sends only objects.
		return theirs.object("spec"), nil
	}
	var name string
	_ = json.Unmarshal(spec.object("continueFrom")["request"], &name) // The schema refuses a value of the wrong type.
	earlier, err := requestrun.Earlier(ctx, r.templates.APIReader, req.Namespace, name)
	if earlier == nil || earlier.Annotations[v1alpha1.CreatorAnnotation] != req.UserInfo.Username {
		return nil, err
	}
	earlier.Spec.ContinueFrom = nil
	_ = json.Unmarshal(encode(earlier.Spec), &theirs) // A struct encodes as an object.
	if uid := earlier.Status.RunUID; uid != "" {
		theirs["continueFrom"] = encode(fields{"runUID": encode(uid)})
	}
	return theirs, nil
}

// check validates a new request. It sees no update, so a manifest can be applied again whatever became of its template.
func (r requests) check(ctx context.Context, req admission.Request) (found findings, err error) {
	var request v1alpha1.AgentRequest
	if err := json.Unmarshal(req.Object.Raw, &request); err != nil {
		return found, fmt.Errorf("decoding the request: %w", err)
	}
	request.Namespace, request.ManagedFields = req.Namespace, nil
	if size := len(encode(request)); size > maxRequestBytes {
		return findings{errs: field.ErrorList{strict.Problem(field.NewPath("spec"),
			"the request has %d bytes, and only %d leave room for its status; shorten its parameters or its message", size, maxRequestBytes)}}, nil
	}
	if v1alpha1.Restored(&request) {
		// A backup may bring the template later, or never. The controller checks a copy that is let run.
		return findings{warnings: []string{"this request has the annotation " + v1alpha1.AdmittedAnnotation + ", so it is taken for a restored copy and starts no run"}}, nil
	}
	found, err = r.checkRun(ctx, req, &request)
	if err != nil || len(found.errs) == 0 {
		return found, err
	}
	// A repeated delivery must hear that its request exists, which the API server says only after admission.
	if existing, err := requestrun.Earlier(ctx, r.templates.APIReader, req.Namespace, request.Name); existing != nil || err != nil {
		return findings{}, err
	}
	return found, nil
}

func (r requests) checkRun(ctx context.Context, req admission.Request, request *v1alpha1.AgentRequest) (found findings, err error) {
	run, errs, err := requestrun.Render(ctx, r.templates.APIReader, request)
	if missing, isMissing := errors.AsType[*requestrun.NoTemplateError](err); isMissing {
		return r.missingTemplate(ctx, req, missing)
	}
	if err != nil || len(errs) > 0 {
		return findings{errs: errs}, err
	}
	if run.Spec.ContinueFrom != nil {
		if found.errs, err = r.checkFollowUp(ctx, req, run.Spec); err != nil || len(found.errs) > 0 {
			return found, err
		}
	}
	found.errs, found.warnings, err = r.templates.CheckRendered(ctx, req.Namespace, &run, field.NewPath("run"))
	return found, err
}

// missingTemplate refuses a request, unless its author may create templates. Flux tries all of a commit's objects before
// it applies any, so a refusal would block a template and a request that arrive together.
func (r requests) missingTemplate(ctx context.Context, req admission.Request, missing error) (findings, error) {
	templates := v1alpha1.GroupVersion.WithResource("agenttemplates").GroupResource()
	lacks, err := r.followUps.access.Missing(ctx, req.UserInfo, access.Right{Verb: "create", Resource: templates, Namespace: req.Namespace})
	if lacks != nil || err != nil {
		return findings{errs: field.ErrorList{strict.Problem(requestrun.TemplatePath, "%v", missing)}}, err
	}
	return findings{warnings: []string{"the request waits for its template: " + missing.Error()}}, nil
}

// checkFollowUp applies the checks that the follow-up's run will meet when the manager creates it.
func (r requests) checkFollowUp(ctx context.Context, req admission.Request, spec v1alpha1.AgentRunSpec) (errs field.ErrorList, err error) {
	req.UserInfo, req.Object.Raw = authenticationv1.UserInfo{Username: r.followUps.manager}, encode(v1alpha1.AgentRun{Spec: spec})
	found, err := r.followUps.check(ctx, req)
	for _, refusal := range found.errs {
		detail := refusal.Detail
		if refusal.Field != continueFromPath.Child("run").String() {
			detail = "the template has changed too much since then, so make a new request: its run's " + refusal.Error()
		}
		errs = append(errs, strict.Problem(requestrun.FollowUpPath, "%s", detail))
	}
	return errs, err
}
