package agentrun

import (
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// outdated remembers the version of each run that the reconciler's last write has replaced, until the cache
// has moved on. A pass over that version could only repeat the writes and have them refused, and the change
// that the cache has yet to show brings another.
type outdated struct{ versions sync.Map }

func (o *outdated) note(before, after *v1alpha1.AgentRun) {
	if before.ResourceVersion != after.ResourceVersion {
		o.versions.Store(client.ObjectKeyFromObject(before), before.ResourceVersion)
	}
}

// has takes the version that the cache shows, which is empty for a run that is gone.
func (o *outdated) has(run client.ObjectKey, version string) bool {
	replaced, known := o.versions.Load(run)
	if known && replaced != version {
		o.versions.Delete(run)
	}
	return replaced == version
}
