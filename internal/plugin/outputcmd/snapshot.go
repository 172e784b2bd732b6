package outputcmd

import (
	"fmt"
	"time"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// snapshotNotice returns a line that says that a run's archive is only a snapshot, or "" if the archive is final.
func snapshotNotice(run *v1alpha1.AgentRun) string {
	stored := run.Status.Outputs
	if !stored.IsSnapshot() {
		return ""
	}
	at := stored.Snapshot.Time.UTC().Format(time.RFC3339)
	if run.Status.Phase.Final() {
		return fmt.Sprintf("warning: the run %s stored nothing at its end; its archive holds the work up to %s\n", run.Name, at)
	}
	return fmt.Sprintf("The run %s has not ended. This is its work so far, as stored at %s.\n", run.Name, at)
}
