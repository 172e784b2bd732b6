package gateway

import (
	"cmp"
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/manager/archivestore"
)

const snapshotParts = "snap"

// snapshot stores the new archive before the status names it. The reconciler then deletes the old one.
func (g *gateway) snapshot(ctx context.Context, who caller, request gatewayrpc.Snapshot) (empty, error) {
	if len(request.Archive) == 0 && inS3(request.Stored) == nil {
		return empty{}, gatewayrpc.Errorf(gatewayrpc.StatusRefused, "a snapshot needs an archive")
	}
	stored, err := g.parts().Put(ctx, who.run, snapshotParts, request.Archive)
	if err == nil {
		stored = cmp.Or(stored, inS3(request.Stored))
		stored.Snapshot = &v1alpha1.Snapshot{Time: metav1.Now(), Steps: request.Steps}
		err = g.updateRun(ctx, who, func(run *v1alpha1.AgentRun) {
			setOutputs(&run.Status, stored)
			run.Status.Changes = request.Changes
		})
	}
	err = asRefusal(err)
	// After other errors the agent retries, and the retry reuses the stored parts.
	if gatewayrpc.HasStatus(err, gatewayrpc.StatusRefused) || gatewayrpc.HasStatus(err, gatewayrpc.StatusDismissed) {
		g.discard(ctx, who, archivestore.PartNames(who.run, snapshotParts, request.Archive))
	}
	return empty{}, err
}

// discard deletes the parts of a refused snapshot, except those that the status names.
func (g *gateway) discard(ctx context.Context, who caller, names []string) {
	run, err := g.readRun(ctx, who)
	if err == nil {
		err = g.parts().Delete(ctx, who.run, without(names, run.Status.Outputs))
	}
	if err != nil {
		ctrl.LoggerFrom(ctx).Error(err, "Could not delete the parts of a refused snapshot", "namespace", who.run.Namespace, "run", who.run.Name)
	}
}

// replace records the checksum of the upload that is about to overwrite a snapshot in S3. It does nothing if the run
// has no such snapshot.
func (g *gateway) replace(ctx context.Context, who caller, next v1alpha1.Checksum) (empty, error) {
	return empty{}, asRefusal(g.updateRun(ctx, who, func(run *v1alpha1.AgentRun) {
		if stored := run.Status.Outputs; stored.IsSnapshot() && stored.S3 != nil {
			stored.Snapshot.Next = &next
		}
	}))
}

// setOutputs makes stored the run's archive, and marks the ConfigMaps of the last one for deletion.
func setOutputs(status *v1alpha1.AgentRunStatus, stored *v1alpha1.StoredOutputs) {
	if status.Outputs != nil {
		status.StaleConfigMaps = slices.Concat(status.StaleConfigMaps, status.Outputs.ConfigMaps)
	}
	status.Outputs, status.StaleConfigMaps = stored, without(status.StaleConfigMaps, stored)
}

func without(names []string, stored *v1alpha1.StoredOutputs) []string {
	return slices.DeleteFunc(names, func(name string) bool { return stored != nil && slices.Contains(stored.ConfigMaps, name) })
}

// inS3 keeps only the fields that an agent may report about an archive that it uploaded. An agent may not name
// ConfigMaps.
func inS3(reported *v1alpha1.StoredOutputs) *v1alpha1.StoredOutputs {
	if reported == nil || reported.S3 == nil {
		return nil
	}
	return &v1alpha1.StoredOutputs{S3: reported.S3, Bytes: reported.Bytes, Digest: reported.Digest}
}
