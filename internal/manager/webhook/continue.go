package webhook

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"

	"gomodules.xyz/jsonpatch/v2"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/manager/access"
	"gatehouse.dev/gatehouse/internal/resource/owned"
	"gatehouse.dev/gatehouse/internal/resource/s3spec"
	"gatehouse.dev/gatehouse/internal/resource/strict"
)

var continueFromPath = field.NewPath("spec", "continueFrom")

// followUps admits the runs that have continueFrom. The gateway serves an archive to any run whose spec has the earlier
// run's UID, so a UID is stored only for a user who may read that archive.
type followUps struct {
	apiReader client.Reader
	access    access.Reviewer
	// manager is the manager's user name. It creates a follow-up only for a request that continues the same person's request.
	manager string
}

// complete fills in a follow-up's spec, and then calls the next handler with the result.
func (f followUps) complete(next admission.HandlerFunc) admission.HandlerFunc {
	return func(ctx context.Context, req admission.Request) admission.Response {
		var object fields
		_ = json.Unmarshal(req.Object.Raw, &object) // The API server sends only objects.
		spec := object.object("spec")
		// A request's follow-up is its template as it is now. It must not inherit a key that the template has since lost.
		if spec.object("continueFrom") == nil || req.Operation == admissionv1.Create && req.UserInfo.Username == f.manager {
			return next(ctx, req)
		}
		var found findings
		var err error
		if req.Operation == admissionv1.Create {
			found, err = f.completeNew(ctx, req, spec)
		} else {
			keepInherited(req, spec)
		}
		if err != nil {
			return admission.Errored(http.StatusInternalServerError, err)
		}
		if len(found.errs) > 0 {
			return found.response(req)
		}
		object["spec"] = encode(spec)
		req.Object.Raw = encode(object)
		response := next(ctx, req)
		if response.Allowed {
			response.Patches = append(response.Patches, jsonpatch.NewOperation("add", "/spec", spec))
		}
		return response.WithWarnings(found.warnings...)
	}
}

// keepInherited lets the manifest that created a follow-up replace it. A request that lacks nothing else may remove a limit.
func keepInherited(req admission.Request, spec fields) {
	var old fields
	_ = json.Unmarshal(req.OldObject.Raw, &old) // The API server sends only objects.
	before := old.object("spec")
	if from := spec.object("continueFrom"); before.object("continueFrom")["uid"] == nil && from["uid"] != nil { // a restored copy
		delete(from, "uid")
		spec["continueFrom"] = encode(from)
	}
	lackedUID := spec.inherit(before, inheritance{"continueFrom": {}})
	if lackedFields := spec.inherit(before, inheritedFields); lackedFields || lackedUID {
		spec.inherit(before, inheritedLimits)
	}
}

func (f followUps) completeNew(ctx context.Context, req admission.Request, spec fields) (findings, error) {
	var run v1alpha1.AgentRun
	if json.Unmarshal(req.Object.Raw, &run) != nil {
		return findings{}, nil //nolint:nilerr // the schema refuses a value of the wrong type, and names its field
	}
	earlier, errs, err := f.earlierRun(ctx, req, &run.Spec)
	from := spec.object("continueFrom")
	var found findings
	switch {
	case err != nil:
		return found, err
	case len(errs) == 0:
		theirs := inheritable(&earlier.Spec, run.Spec.Workspace)
		spec.inherit(theirs, inheritedFields)
		spec.inherit(theirs, inheritedLimits)
		from["uid"] = encode(earlier.UID)
	case metav1.HasAnnotation(run.ObjectMeta, v1alpha1.AdmittedAnnotation):
		// A backup gives the earlier run a new UID, and may restore it later or never.
		delete(from, "uid")
		found.warnings = []string{fmt.Sprintf("%v; this restored copy is kept, but cannot run", errs[0])}
	default:
		found.errs = errs
	}
	spec["continueFrom"] = encode(from)
	return found, nil
}

// check validates the follow-up that will be stored, whatever other webhooks have made of it.
func (f followUps) check(ctx context.Context, req admission.Request) (findings, error) {
	var run v1alpha1.AgentRun
	if err := json.Unmarshal(req.Object.Raw, &run); err != nil {
		return findings{}, fmt.Errorf("decoding the run: %w", err)
	}
	if from := run.Spec.ContinueFrom; req.Operation != admissionv1.Create || from == nil || from.UID == "" {
		return findings{}, nil
	}
	earlier, errs, err := f.earlierRun(ctx, req, &run.Spec)
	if err != nil || len(errs) > 0 {
		return findings{errs: errs}, err
	}
	return findings{errs: slices.Concat(checkSameRepository(&run.Spec, earlier), checkSamePullRequest(&run.Spec, earlier), checkSameStore(&run.Spec, earlier))}, nil
}

// earlierRun returns the run to continue, or why it cannot be. It says nothing of a run that the user may not read.
func (f followUps) earlierRun(ctx context.Context, req admission.Request, spec *v1alpha1.AgentRunSpec) (*v1alpha1.AgentRun, field.ErrorList, error) {
	from, at := spec.ContinueFrom, continueFromPath.Child("run")
	if errs := checkName(from.Run, at, v1alpha1.AgentRunKind); errs != nil {
		return nil, errs, nil
	}
	runs := v1alpha1.GroupVersion.WithResource("agentruns").GroupResource()
	if errs, err := f.require(ctx, req, access.Right{Verb: "get", Resource: runs, Namespace: req.Namespace, Name: from.Run}); errs != nil || err != nil {
		return nil, errs, err
	}
	refuse := func(format string, args ...any) (*v1alpha1.AgentRun, field.ErrorList, error) {
		return nil, field.ErrorList{strict.Problem(at, format, args...)}, nil
	}
	earlier := &v1alpha1.AgentRun{}
	err := f.apiReader.Get(ctx, client.ObjectKey{Namespace: req.Namespace, Name: from.Run}, earlier)
	switch status := earlier.Status; {
	case apierrors.IsNotFound(err), earlier.DeletionTimestamp != nil:
		return refuse("there is no run %s in the namespace %s", from.Run, req.Namespace)
	case err != nil:
		return nil, nil, fmt.Errorf("reading the run %s: %w", from.Run, err)
	case from.UID != "" && from.UID != earlier.UID:
		return refuse("%s is now another run than continueFrom.uid names; to continue the present one, remove uid", from.Run)
	case !status.Phase.Final():
		return refuse("the run %s has not ended; wait for it, or cancel it", from.Run)
	case earlier.Spec.ContinueFrom != nil && status.Usage.Turns == 0 && status.Commit == "" && cmp.Or(status.Changes, &v1alpha1.Changes{}).Files == 0:
		return refuse("the run %s ended before it had done anything; continue %s instead", from.Run, earlier.Spec.ContinueFrom.Run)
	case status.Outputs == nil:
		return refuse("the run %s ended as %s and stored nothing; start a run without continueFrom", from.Run, status.Phase)
	}
	errs, err := f.require(ctx, req, archiveRights(earlier, spec)...)
	return earlier, errs, err
}

func (f followUps) require(ctx context.Context, req admission.Request, rights ...access.Right) (field.ErrorList, error) {
	if req.UserInfo.Username == f.manager {
		return nil, nil
	}
	missing, err := f.access.Missing(ctx, req.UserInfo, rights...)
	if missing == nil {
		return nil, err
	}
	advice := "the ClusterRole gatehouse-runner has that right"
	if missing.Resource == corev1.Resource("secrets") {
		advice = "ask for that right, or name keys of your own in spec.outputs.s3"
	}
	detail := fmt.Sprintf("a follow-up reads the earlier run and its archive, and you may not %s; %s", missing, advice)
	return field.ErrorList{field.Forbidden(continueFromPath, detail)}, nil
}

// archiveRights returns the rights with which a person reads a run's archive.
func archiveRights(earlier *v1alpha1.AgentRun, followUp *v1alpha1.AgentRunSpec) (rights []access.Right) {
	need := func(resource string, names ...string) {
		for _, name := range names {
			rights = append(rights, access.Right{Verb: "get", Resource: corev1.Resource(resource), Namespace: earlier.Namespace, Name: name})
		}
	}
	switch stored, store := earlier.Status.Outputs, earlier.Spec.S3(); {
	case stored.S3 == nil:
		need("configmaps", stored.ConfigMaps...)
	case store == nil:
		need("configmaps", owned.Name(earlier, s3spec.LinkSuffix))
	case cmp.Or(followUp.S3(), store).SecretRef == store.SecretRef:
		need("secrets", store.SecretRef.Name)
	}
	if recovered := earlier.Status.RecoveredJournal; recovered != nil {
		need("configmaps", recovered.ConfigMaps...)
	}
	return rights
}

func checkSameRepository(spec *v1alpha1.AgentRunSpec, earlier *v1alpha1.AgentRun) field.ErrorList {
	own, theirs := cmp.Or(spec.Git(), &v1alpha1.GitSource{}), cmp.Or(earlier.Spec.Git(), &v1alpha1.GitSource{})
	c, at := strict.Checker{}, field.NewPath("spec", "workspace", "git")
	if own.URL != theirs.URL {
		c.Problem(at.Child("url"), "must be the repository of %s, whose files a follow-up starts from; remove it, or remove continueFrom", earlier.Name)
	} else if own.Ref != theirs.Ref {
		c.Problem(at.Child("ref"), "cannot change, as a follow-up starts where %s left off; remove it, or remove continueFrom", earlier.Name)
	}
	return c.Errors
}

func checkSamePullRequest(spec *v1alpha1.AgentRunSpec, earlier *v1alpha1.AgentRun) field.ErrorList {
	own, pull := spec.PullRequest(), earlier.Status.PullRequest
	if own == nil || pull == nil || pull.URL == "" && pull.State != v1alpha1.PullRequestPushing {
		return nil
	}
	c, at := strict.Checker{}, field.NewPath("spec", "outputs", "pullRequest")
	if own.Branch != "" && own.Branch != pull.Branch {
		c.Problem(at.Child("branch"), "cannot change, as a follow-up adds to the pull request of %s; remove it", earlier.Name)
	}
	if own.Base != "" && own.Base != pull.Base {
		c.Problem(at.Child("base"), "cannot change, as a follow-up adds to the pull request of %s; remove it", earlier.Name)
	}
	return c.Errors
}

func checkSameStore(spec *v1alpha1.AgentRunSpec, earlier *v1alpha1.AgentRun) field.ErrorList {
	theirs := earlier.Spec.S3()
	if theirs == nil || earlier.Status.Outputs.S3 == nil || spec.S3() != nil && spec.S3().Endpoint == theirs.Endpoint {
		return nil
	}
	return field.ErrorList{strict.Problem(field.NewPath("spec", "outputs", "s3", "endpoint"),
		"must be that of %s, as the follow-up reads that run's archive with its own keys; remove outputs.s3", earlier.Name)}
}
