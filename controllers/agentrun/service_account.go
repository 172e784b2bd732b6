package agentrun

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/provider"
)

// checkServiceAccount returns why a run may not use the ServiceAccount that its models name, or nil. The ServiceAccount
// must opt in by annotation. Otherwise anyone who creates runs could use any cloud role in the namespace.
func (r *Reconciler) checkServiceAccount(ctx context.Context, run *v1alpha1.AgentRun) (*problem, error) {
	name := run.Spec.ServiceAccountName()
	if name == "" {
		return nil, nil
	}
	account := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ServiceAccount"}}
	switch err := r.APIReader.Get(ctx, client.ObjectKey{Namespace: run.Namespace, Name: name}, account); {
	case apierrors.IsNotFound(err):
		return &problem{v1alpha1.ReasonServiceAccountNotFound, fmt.Sprintf(
			"The ServiceAccount %s does not exist. Create it with the annotation %s, and the run goes on.", name, v1alpha1.ModelHostsAnnotation)}, nil
	case err != nil:
		return nil, fmt.Errorf("reading the ServiceAccount %s: %w", name, err)
	}
	for _, model := range run.Spec.Models() {
		if model.Identity != nil && !provider.ListsHost(account.Annotations[v1alpha1.ModelHostsAnnotation], model.BaseURL) {
			return &problem{v1alpha1.ReasonServiceAccountNotAllowed, fmt.Sprintf(
				"The ServiceAccount %s does not allow its cloud credentials to go to %q. If you trust that host with them, "+
					"list it in the ServiceAccount's annotation %s, and the run goes on.",
				name, provider.CredentialHost(model.BaseURL), v1alpha1.ModelHostsAnnotation)}, nil
		}
	}
	return nil, nil
}
