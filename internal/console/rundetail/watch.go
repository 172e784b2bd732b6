package rundetail

import (
	"context"

	"k8s.io/apimachinery/pkg/types"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/console/web"
	"gatehouse.dev/gatehouse/internal/resource/runstatus"
)

// watchRun follows the run, and for the timeline also the log of each of its pods in turn.
func watchRun(r *web.Request, changed func()) error {
	ctx := r.Context()
	run, err := r.Client.Run(ctx, r.Name())
	if err != nil {
		return err
	}
	var followed types.UID
	stopLog := func() {}
	defer func() { stopLog() }()
	err = r.Client.WatchRun(ctx, run, func(run *v1alpha1.AgentRun) {
		changed()
		pod := run.Status.PodUID
		if run.Status.StartTime == nil || runstatus.BetweenPods(run) || run.Status.Phase.Final() || r.Query("view") != "" {
			pod = ""
		}
		if pod == followed {
			return
		}
		stopLog()
		followed = pod
		if pod != "" {
			logCtx, stop := context.WithCancel(ctx)
			stopLog = stop
			go r.Client.WatchLog(logCtx, run, changed)
		}
	})
	if !client.LacksRight(err) {
		return err
	}
	// Once the run has ended, each read of the page costs a read of its archive.
	return web.Poll(ctx, changed, func() bool {
		run, err := r.Client.Run(ctx, r.Name())
		return err == nil && run.Status.Phase.Final()
	})
}

func watchRequest(r *web.Request, changed func()) error {
	request, err := r.Client.Request(r.Context(), r.Name())
	if err != nil {
		return err
	}
	err = r.Client.WatchRequest(r.Context(), request, func(*v1alpha1.AgentRequest) { changed() })
	if !client.LacksRight(err) {
		return err
	}
	return web.Poll(r.Context(), changed, nil)
}
