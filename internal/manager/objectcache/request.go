package objectcache

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// TrimRequest is the cache's transform for requests. It keeps what says which run is a request's, and when the request is
// to be deleted. The controller reads the rest from the API server.
func TrimRequest(object any) (any, error) {
	request, ok := object.(*v1alpha1.AgentRequest)
	if !ok {
		return object, nil
	}
	status := &request.Status
	return &v1alpha1.AgentRequest{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: request.Namespace, Name: request.Name, UID: request.UID, ResourceVersion: request.ResourceVersion,
			Generation: request.Generation, DeletionTimestamp: request.DeletionTimestamp,
		},
		Spec: v1alpha1.AgentRequestSpec{TTLSecondsAfterFinished: request.Spec.TTLSecondsAfterFinished},
		Status: v1alpha1.AgentRequestStatus{
			ObservedGeneration: status.ObservedGeneration, RunName: status.RunName, RunUID: status.RunUID,
			Phase: intern(status.Phase), CompletionTime: status.CompletionTime,
		},
	}, nil
}
