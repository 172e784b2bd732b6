package agentrun

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/archive"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/manager/podspec"
	"gatehouse.dev/gatehouse/internal/resource/runstatus"
)

const (
	// maxLog is above what a kubelet keeps in one file by default.
	maxLog          = 16 << 20
	recoveryTimeout = 10 * time.Second
)

// endedWithOnlySnapshot reports whether a run has ended with only a snapshot stored, and no journal recovered yet.
func endedWithOnlySnapshot(run *v1alpha1.AgentRun) bool {
	return run.Status.Phase.Final() && run.Status.Outputs.IsSnapshot() && run.Status.RecoveredJournal == nil
}

// recoverJournal reads the journal from the pod's log and stores it, for a run whose agent stored no final archive. The
// log is lost when the pod is deleted. The run ends even if this fails.
func (r *Reconciler) recoverJournal(ctx context.Context, run *v1alpha1.AgentRun, pod *corev1.Pod, end runstatus.State) {
	if pod == nil || run.Status.StartTime == nil || run.Status.Outputs.IsFinal() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, recoveryTimeout)
	defer cancel()
	target := &run.Status.Outputs
	if run.Status.Outputs.IsSnapshot() {
		target = &run.Status.RecoveredJournal // keep the snapshot, which also has the workspace's files
	}
	packed, err := r.packLog(ctx, pod, end, run.Annotations[v1alpha1.CancelledByAnnotation])
	if err == nil {
		*target, err = r.parts().Put(ctx, run, "out", packed)
	}
	if err != nil {
		ctrl.LoggerFrom(ctx).Info("Could not save the journal from the pod's log", "cause", err)
	}
}

func (r *Reconciler) packLog(ctx context.Context, pod *corev1.Pod, end runstatus.State, cancelledBy string) ([]byte, error) {
	options := &corev1.PodLogOptions{Container: podspec.AgentContainer, LimitBytes: new(int64(maxLog))}
	log, err := r.Logs.Pods(pod.Namespace).GetLogs(pod.Name, options).Stream(ctx)
	if err != nil {
		return nil, fmt.Errorf("opening the log: %w", err)
	}
	defer func() { _ = log.Close() }()
	var entries []journal.Entry
	err = journal.ReadLog(log, func(e journal.Entry) error {
		entries = append(entries, e)
		return nil
	})
	if err != nil || len(entries) == 0 {
		return nil, err
	}
	last := entries[len(entries)-1].Time
	entries = append(entries,
		journal.Entry{Version: journal.Version, Time: last, Type: journal.Cut, Text: "This journal was saved from the pod's log, and may lack entries at either end."},
		journal.Entry{Version: journal.Version, Time: last, Type: journal.End, Phase: string(end.Phase), Reason: end.Reason, Text: end.Message, CancelledBy: cancelledBy})
	return archive.Journal(gatewayrpc.MaxArchive, journal.Of(entries...))
}
