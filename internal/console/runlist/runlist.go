// Package runlist is the console's list of runs, with its search and its filters.
package runlist

import (
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/console/index"
	"gatehouse.dev/gatehouse/internal/console/view"
	"gatehouse.dev/gatehouse/internal/console/web"
	"gatehouse.dev/gatehouse/internal/contract/consolepath"
)

const (
	pageSize = 50
	// refreshInterval spares the console, as each turn of each run is a change.
	refreshInterval = time.Second
)

// Register adds the package's pages.
func Register(router *web.Router) {
	router.Live(consolepath.Runs, show, web.Throttle(refreshInterval, web.All(web.WatchList(index.Runs), web.IfAllowed(web.WatchList(index.Requests)))))
}

// listing is what the page shows.
type listing struct {
	request *web.Request
	now     time.Time
	// problem says why the filters cannot be used.
	problem error

	loading bool
	only    []string
	// requestsProblem says why the requests are missing.
	requestsProblem error

	// total counts the entries before any filter.
	total  int
	phases []choice
	menus  []menu
	rows   []entry
	pages  view.Pages
}

func show(r *web.Request) (web.Response, error) {
	l := &listing{request: r, now: time.Now()}
	all, err := l.read()
	if err != nil {
		return nil, err
	}
	page := web.Page{Title: "Runs", Section: consolepath.Runs, Body: listPage(l)}
	f, err := parseFilter(r.Query, r.Session.User.Username, l.now)
	if err != nil {
		l.problem, page.Status = err, web.StatusOf(err)
		return page, nil
	}
	matching, counts := f.apply(all)
	slices.SortFunc(matching, newestFirst)
	l.total, l.phases, l.menus = len(all), phaseChoices(r, f, counts), menus(r, f, counts)
	l.rows, l.pages = web.Paginate(r, matching, pageSize)
	page.Live = true
	return page, nil
}

// read returns the runs, and the requests that have none. The page can do without the requests.
func (l *listing) read() ([]entry, error) {
	r := l.request
	var requests index.Snapshot[*v1alpha1.AgentRequest]
	var group errgroup.Group
	group.Go(func() (err error) {
		requests, err = index.Read(r.Context(), r.Session.Index, index.Requests, r.Namespace)
		return err
	})
	runs, err := index.Read(r.Context(), r.Session.Index, index.Runs, r.Namespace)
	l.requestsProblem = group.Wait()
	l.loading, l.only = runs.Loading || requests.Loading, runs.Only
	return entriesOf(runs, requests.Items), err
}
