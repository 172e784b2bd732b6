package agentrun

import (
	"context"
	"fmt"
	"time"

	ctrl "sigs.k8s.io/controller-runtime"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/manager/archivestore"
)

const deleteRetryInterval = 30 * time.Second

func (r *Reconciler) parts() archivestore.ConfigMaps {
	return archivestore.ConfigMaps{Client: r.Client, APIReader: r.APIReader}
}

// deleteStaleParts deletes the ConfigMaps of a replaced archive. A failure is retried later, and does not block the
// run.
func (r *Reconciler) deleteStaleParts(ctx context.Context, run *v1alpha1.AgentRun, next decision) decision {
	if err := r.parts().Delete(ctx, run, run.Status.StaleConfigMaps); err != nil {
		ctrl.LoggerFrom(ctx).Error(err, "Could not delete an archive that has been replaced")
		return next.requeueWithin(deleteRetryInterval)
	}
	run.Status.StaleConfigMaps = nil
	return next
}

// snapshotNote returns a sentence for the final message of a run whose archive is only a snapshot.
func snapshotNote(stored *v1alpha1.StoredOutputs) string {
	if !stored.IsSnapshot() {
		return ""
	}
	return fmt.Sprintf(" Its archive holds the work up to %s.", stored.Snapshot.Time.UTC().Format(time.RFC3339))
}
