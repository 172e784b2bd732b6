package agentrun

import (
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// staleVersions remembers the version of each run that the reconciler's last write has replaced, until the cache
// has moved on. A pass over that version could only repeat the writes and have them refused, and the change
// that the cache has yet to show brings another.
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
