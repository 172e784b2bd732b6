package batches

import (
	"slices"

	"gatehouse.dev/gatehouse/internal/console/index"
	"gatehouse.dev/gatehouse/internal/console/web"
	"gatehouse.dev/gatehouse/internal/contract/consolepath"
)

func listBatches(r *web.Request) (web.Response, error) {
	all, err := index.Read(r.Context(), r.Session.Index, index.Batches, r.Namespace)
	if err != nil {
		return nil, err
	}
	sortNewestFirst(all.Items)
	shown, pages := web.Paginate(r, all.Items, pageSize)
	all.Items = shown
	return web.Page{Title: "Batches", Section: consolepath.Batches, Live: true, Body: batchList(r.Namespace, all, pages)}, nil
}

func listSchedules(r *web.Request) (web.Response, error) {
	all, err := index.Read(r.Context(), r.Session.Index, index.Schedules, r.Namespace)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(all.Items, byName)
	shown, pages := web.Paginate(r, all.Items, pageSize)
	all.Items = shown
	return web.Page{Title: "Schedules", Section: consolepath.Batches, Live: true, Body: scheduleList(r.Namespace, all, pages)}, nil
}
