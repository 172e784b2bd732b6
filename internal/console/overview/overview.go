// Package overview has the console's page of figures and charts. It reads only the statuses of runs and Approvals.
package overview

import (
	"time"

	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/console/index"
	"gatehouse.dev/gatehouse/internal/console/web"
	"gatehouse.dev/gatehouse/internal/contract/consolepath"
)

// refreshInterval spaces the page's updates, as each sums up every run again.
const refreshInterval = 2 * time.Second

// Register adds the package's pages.
func Register(router *web.Router) {
	router.Live(consolepath.Overview, show, web.Throttle(refreshInterval, web.All(web.WatchList(index.Runs), web.IfAllowed(web.WatchList(index.Waits)))))
}

// page is what the overview shows.
type page struct {
	period period
	// with returns the page's URL with other parameters.
	with    func(pairs ...string) string
	runs    runFigures
	waits   waitFigures
	loading bool
	// only and waitsOnly name the namespaces that were read, if the person may not list the whole cluster.
	only, waitsOnly []string
	// waitsRefusal is set if the person may list no Approvals.
	waitsRefusal error
}

func show(r *web.Request) (web.Response, error) {
	period, err := periodOf(r.Query("period"), time.Now())
	if err != nil {
		return nil, err
	}
	runs, err := index.Read(r.Context(), r.Session.Index, index.Runs, r.Namespace)
	if err != nil {
		return nil, err
	}
	approvals, err := index.Read(r.Context(), r.Session.Index, index.Waits, r.Namespace)
	if err != nil && !client.LacksRight(err) {
		return nil, err
	}
	p := page{
		period: period, with: r.With, runs: sumRuns(period, runs.Items), waits: sumWaits(period, approvals.Items),
		loading: runs.Loading || approvals.Loading, only: runs.Only, waitsOnly: approvals.Only, waitsRefusal: err,
	}
	return web.Page{Title: "Overview", Section: consolepath.Overview, Live: true, Body: body(p)}, nil
}
