package agentrequest

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/owned"
)

// scheduledName matches the names that a schedule gives its runs: its own, and the minutes since 1970.
var scheduledName = regexp.MustCompile(`^(.+)-\d{8}$`)

// runNames returns the names that a request's run can have. The second is for when the first is taken or reserved.
func runNames(request *v1alpha1.AgentRequest) []string {
	return []string{request.Name, fmt.Sprintf("%.57s-%.5s", strings.ReplaceAll(request.Name, ".", "-"), request.UID)}
}

// namesToTry returns runNames without one that a schedule or a batch may need. Their runs' names can be foreseen, and a
// requester who took one would keep that run from starting.
func (r *Reconciler) namesToTry(ctx context.Context, request *v1alpha1.AgentRequest) ([]string, error) {
	names := runNames(request)
	if match := scheduledName.FindStringSubmatch(request.Name); match != nil {
		switch err := r.Client.Get(ctx, client.ObjectKey{Namespace: request.Namespace, Name: match[1]}, &v1alpha1.AgentSchedule{}); {
		case err == nil:
			return names[1:], nil
		case client.IgnoreNotFound(err) != nil:
			return nil, fmt.Errorf("reading the schedule %s: %w", match[1], err)
		}
	}
	var batches v1alpha1.AgentBatchList
	if err := r.Client.List(ctx, &batches, client.InNamespace(request.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing batches: %w", err)
	}
	for i := range batches.Items {
		if strings.HasPrefix(request.Name, owned.BatchPrefix(&batches.Items[i])) {
			return names[1:], nil
		}
	}
	return names, nil
}
