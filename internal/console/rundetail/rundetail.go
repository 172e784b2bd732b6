// Package rundetail serves the page of one run, and that of a request which has no run.
package rundetail

import (
	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/console/web"
	"gatehouse.dev/gatehouse/internal/contract/consolepath"
)

// The values of the query parameter "view". Without it, a run's page shows the timeline.
const (
	changesView  = "changes"
	taskView     = "task"
	cancelView   = "cancel"
	continueView = "continue"
)

// Register adds the package's pages.
func Register(router *web.Router) {
	const run, request = consolepath.Runs + "/{namespace}/{name}", "/requests/{namespace}/{name}"
	router.Live(run, showRun, watchRun)
	router.Live(request, showRequest, watchRequest)
	router.Handle("POST "+run, func(r *web.Request) (web.Response, error) {
		work, err := r.Client.FindRun(r.Context(), r.Name())
		if err != nil {
			return nil, err
		}
		return act(r, work)
	})
	router.Handle("POST "+request, func(r *web.Request) (web.Response, error) {
		work, err := findRequest(r)
		if err != nil {
			return nil, err
		}
		return act(r, work)
	})
}

func showRun(r *web.Request) (web.Response, error) {
	work, err := r.Client.FindRun(r.Context(), r.Name())
	if err != nil {
		return nil, err
	}
	if what := r.Query("download"); what != "" {
		return download(r, work.Run, what)
	}
	return show(r, work, nil)
}

func showRequest(r *web.Request) (web.Response, error) {
	work, err := findRequest(r)
	switch {
	case err != nil:
		return nil, err
	case work.Run != nil && r.Query("view") == cancelView:
		return web.Redirect{To: consolepath.Run(r.Namespace, work.Run.Name) + "?view=" + cancelView}, nil
	case work.Run != nil:
		return web.Redirect{To: consolepath.Run(r.Namespace, work.Run.Name)}, nil
	}
	return show(r, work, nil)
}

// findRequest leaves out a run that the person may not read, as the request repeats its status.
func findRequest(r *web.Request) (client.Work, error) {
	work, err := r.Client.FindRequest(r.Context(), r.Name())
	if work.Request != nil && client.LacksRight(err) {
		return client.Work{Request: work.Request}, nil
	}
	return work, err
}
