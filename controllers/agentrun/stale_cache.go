package agentrun

import (
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// staleVersions remembers the resourceVersion of each run that the reconciler last overwrote. While the cache still
// shows that version, a reconcile would only repeat the write and get a conflict. The cache's update requeues the run.
type staleVersions struct{ versions sync.Map }

func (s *staleVersions) record(before, after *v1alpha1.AgentRun) {
	if before.ResourceVersion != after.ResourceVersion {
		s.versions.Store(client.ObjectKeyFromObject(before), before.ResourceVersion)
	}
}

// forgetUnless drops a run's entry once the cache shows another version. The version of a deleted run is empty.
func (s *staleVersions) forgetUnless(run client.ObjectKey, cached string) {
	if replaced, known := s.versions.Load(run); known && replaced != cached {
		s.versions.Delete(run)
	}
}

func (s *staleVersions) has(run client.ObjectKey) bool {
	_, known := s.versions.Load(run)
	return known
}
