package client

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/objectsize"
)

// The resources that the client uses.
const (
	agentRuns      = "agentruns"
	agentBatches   = "agentbatches"
	agentSchedules = "agentschedules"
	agentRequests  = "agentrequests"
	agentTemplates = "agenttemplates"
	approvals      = "approvals"
	configMaps     = "configmaps"
	podLogs        = "pods/log"
	namespaces     = "namespaces"
)

// access is the RBAC right that a request needs. An empty namespace means all namespaces.
type access struct{ verb, resource, namespace string }

// role returns the chart's narrowest ClusterRole that has the right.
func (a access) role() string {
	switch {
	case a.resource == approvals && a.verb == "patch":
		return "gatehouse-approver"
	case a.resource == agentRequests && (a.verb == "create" || a.verb == "patch"):
		return "gatehouse-requester"
	case (a.resource == agentRuns || a.resource == agentBatches) && (a.verb == "create" || a.verb == "patch"):
		return "gatehouse-runner"
	case a.verb == "delete", a.resource == agentSchedules && a.verb == "patch", a.resource == configMaps && a.verb == "create":
		return "gatehouse-runner"
	default:
		return "gatehouse-viewer"
	}
}

func (a access) missingRight() error {
	resource, where := a.resource, "in all namespaces"
	if slices.Contains([]string{agentRuns, agentBatches, agentSchedules, agentRequests, agentTemplates, approvals}, resource) {
		resource += "." + v1alpha1.GroupVersion.Group
	}
	if a.namespace != "" {
		where = "in the namespace " + a.namespace
	}
	return fmt.Errorf("you lack the RBAC verb %q on %s %s; the ClusterRole %s has it", a.verb, resource, where, a.role())
}

// explain rewrites a request's error so that it names the missing right, the namespace, or what to make smaller. It returns
// nil for nil.
func (a access) explain(err error) error {
	status, isStatus := errors.AsType[*apierrors.StatusError](err)
	switch {
	case !isStatus:
		return err
	case deniedByRBAC(err, a.verb):
		return rewordedError{err, a.missingRight().Error()}
	case objectsize.Exceeded(err) && a.resource == approvals:
		return fmt.Errorf("the Approval would be too large to store (%w); shorten the edited arguments, or reject the call", err)
	case objectsize.Exceeded(err):
		return fmt.Errorf("the manifest is too large to store (%w); %s", err, objectsize.Advice)
	case apierrors.IsNotFound(err) && apierrors.IsUnexpectedServerError(err):
		return fmt.Errorf("the cluster does not serve %s; check the context, and that Gatehouse is installed", a.resource)
	case apierrors.IsNotFound(err) && status.ErrStatus.Details != nil && status.ErrStatus.Details.Kind != namespaces:
		return fmt.Errorf("%w in the namespace %s", err, a.namespace)
	}
	return err
}

// LacksRight reports whether an error of the client is about an RBAC right that the user lacks.
func LacksRight(err error) bool {
	return errors.As(err, &rewordedError{}) && apierrors.IsForbidden(err)
}

// deniedByRBAC checks the message, because admission and quotas also answer Forbidden, and no role would fix those.
func deniedByRBAC(err error, verb string) bool {
	return apierrors.IsForbidden(err) && strings.Contains(err.Error(), " cannot "+verb+" resource ")
}

// rewordedError replaces the message of the error that it wraps.
type rewordedError struct {
	cause   error
	message string
}

func (r rewordedError) Error() string { return r.message }
func (r rewordedError) Unwrap() error { return r.cause }

// CheckRight returns nil if RBAC allows the user a verb on one of Gatehouse's resources in the client's namespace.
// An empty name means any object. If the right is missing, LacksRight is true of the error.
func (c *Client) CheckRight(ctx context.Context, verb, resource, name string) error {
	review := &authorizationv1.SelfSubjectAccessReview{}
	review.Spec.ResourceAttributes = &authorizationv1.ResourceAttributes{
		Verb: verb, Group: v1alpha1.GroupVersion.Group, Resource: resource, Namespace: c.Namespace, Name: name,
	}
	if err := c.authorization.Post().Resource("selfsubjectaccessreviews").Body(review).Do(ctx).Into(review); err != nil {
		return fmt.Errorf("asking the cluster for your rights: %w", err)
	}
	if review.Status.Allowed {
		return nil
	}
	missing := access{verb, resource, c.Namespace}.missingRight()
	return rewordedError{apierrors.NewForbidden(v1alpha1.GroupVersion.WithResource(resource).GroupResource(), name, missing), missing.Error()}
}
