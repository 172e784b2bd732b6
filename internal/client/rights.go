package client

import (
	"errors"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// The resources that the plugin uses.
const (
	agentRuns    = "agentruns"
	agentBatches = "agentbatches"
	approvals    = "approvals"
	configMaps   = "configmaps"
	podLogs      = "pods/log"
	namespaces   = "namespaces"
)

// access is what a request needs from RBAC. An empty namespace is all of them.
type access struct{ verb, resource, namespace string }

// role returns the chart's narrowest ClusterRole that has the right.
func (a access) role() string {
	switch {
	case a.resource == approvals && a.verb == "patch":
		return "gatehouse-approver"
	case (a.resource == agentRuns || a.resource == agentBatches) && (a.verb == "create" || a.verb == "patch"):
		return "gatehouse-runner"
	default:
		return "gatehouse-viewer"
	}
}

func (a access) missing() error {
	resource, where := a.resource, "in all namespaces"
	if resource == agentRuns || resource == agentBatches || resource == approvals {
		resource += "." + v1alpha1.GroupVersion.Group
	}
	if a.namespace != "" {
		where = "in the namespace " + a.namespace
	}
	return fmt.Errorf("you lack the RBAC verb %q on %s %s; the ClusterRole %s has it", a.verb, resource, where, a.role())
}

// explain words the error of a request, if there is one, for a person. The result still wraps it.
func (a access) explain(err error) error {
	status, answered := errors.AsType[*apierrors.StatusError](err)
	switch {
	case !answered:
		return err
	case deniedByRBAC(err, a.verb):
		return reworded{err, a.missing().Error()}
	case apierrors.IsNotFound(err) && apierrors.IsUnexpectedServerError(err):
		return fmt.Errorf("the cluster does not serve %s; check the context, and that Gatehouse is installed", a.resource)
	case apierrors.IsNotFound(err) && status.ErrStatus.Details != nil && status.ErrStatus.Details.Kind != namespaces:
		return fmt.Errorf("%w in the namespace %s", err, a.namespace)
	}
	return err
}

// deniedByRBAC goes by the message, as admission and quotas answer Forbidden too, and no role mends those.
func deniedByRBAC(err error, verb string) bool {
	return apierrors.IsForbidden(err) && strings.Contains(err.Error(), " cannot "+verb+" resource ")
}

// reworded is an error under another message.
type reworded struct {
	cause   error
	message string
}

func (r reworded) Error() string { return r.message }
func (r reworded) Unwrap() error { return r.cause }
