package follow

import (
	"context"
	"time"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/contract/journal"
)

// logLine is an entry of a pod's log, or why there will be no more.
type logLine struct {
	journal.Entry
	// first is set if nothing came before it on its connection.
	first bool
	err   error
}

// podLogs reads the log of each pod of a run in turn.
type podLogs struct {
	kube  *client.Client
	lines chan logLine
	// pod is the one being read, and stop ends that. They are unset while the run has none.
	pod  string
	stop context.CancelFunc
}

// track turns to the pod that run now has.
func (p *podLogs) track(ctx context.Context, run *v1alpha1.AgentRun) {
	pod := run.Status.PodName
	if run.Status.StartTime == nil || client.BetweenPods(run) {
		pod = ""
	}
	if pod == p.pod || run.Status.Phase.Final() {
		return
	}
	if p.stop != nil {
		// Its last lines may be on their way. The next pod's log has them too.
		time.AfterFunc(logLag, p.stop)
	}
	if p.pod, p.stop = pod, nil; pod == "" {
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

// entryKey is the same for an entry in each pod's log and for its copy, perhaps shortened, in the archive.
type entryKey struct {
	time int64
	kind journal.Type
	call string
}

func keyOf(e journal.Entry) entryKey { return entryKey{e.Time.UnixNano(), e.Type, e.Call} }
