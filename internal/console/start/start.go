// Package start is the console's list of templates, and the form that starts a run from one.
package start

import (
	"cmp"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/console/index"
	"gatehouse.dev/gatehouse/internal/console/web"
	"gatehouse.dev/gatehouse/internal/contract/consolepath"
)

const pageSize = 60

// Register adds the package's pages.
func Register(router *web.Router) {
	router.Live(consolepath.Templates, listTemplates, web.WatchList(index.Templates))
	router.Handle("GET "+consolepath.Templates+"/{namespace}/{name}", showForm)
	router.Handle("POST "+consolepath.Templates+"/{namespace}/{name}", submit)
}

func listTemplates(r *web.Request) (web.Response, error) {
	templates, err := index.Read(r.Context(), r.Session.Index, index.Templates, r.Namespace)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(templates.Items, func(a, b *v1alpha1.AgentTemplate) int {
		return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.Namespace, b.Namespace))
	})
	shown, pages := web.Paginate(r, templates.Items, pageSize)
	return web.Page{Title: "Templates", Section: consolepath.Runs, Live: true, Body: listPage(shown, pages, templates.Loading, templates.Only)}, nil
}
