package follow

import (
	"context"
	"time"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/resource/runstatus"
)

// logLine is an entry from a pod's log, or the error that ended the stream.
type logLine struct {
	journal.Entry
	// first is set for the first entry after each connect.
	first bool
	err   error
}

// podLogs reads the log of each pod of a run in turn.
type podLogs struct {
	kube  *client.Client
	lines chan logLine
	// pod is the pod whose log is being read, and stop ends that read. Both are unset while the run has no pod.
	pod  string
	stop context.CancelFunc
}

// track switches to the log of the run's current pod.
func (p *podLogs) track(ctx context.Context, run *v1alpha1.AgentRun) {
	pod := run.Status.PodName
	if run.Status.StartTime == nil || runstatus.BetweenPods(run) {
		pod = ""
	}
	if pod == p.pod || run.Status.Phase.Final() {
		return
	}
	if p.stop != nil {
		// The old pod's last lines may still be in transit. Any that are missed are also in the next pod's log.
		time.AfterFunc(maxLogDelay, p.stop)
	}
	p.pod, p.stop = pod, nil
	if pod == "" {
		return
	}
	ctx, p.stop = context.WithCancel(ctx)
	go func() {
		err := p.kube.FollowLog(ctx, run, func(e journal.Entry, first bool) { send(ctx, p.lines, logLine{Entry: e, first: first}) })
		if ctx.Err() == nil {
			send(ctx, p.lines, logLine{err: err})
		}
	}()
}

// entryKey identifies an entry across the logs of a run's pods and its archive, where the text may be shortened.
type entryKey struct {
	time int64
	kind journal.Type
	call string
}

func keyOf(e journal.Entry) entryKey { return entryKey{e.Time.UnixNano(), e.Type, e.Call} }
