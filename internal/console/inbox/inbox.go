// Package inbox has the pages on which people decide: the list of what waits, an Approval's page, and the page of a
// group of alike calls.
package inbox

import (
	"fmt"

	"gatehouse.dev/gatehouse/internal/console/index"
	"gatehouse.dev/gatehouse/internal/console/view"
	"gatehouse.dev/gatehouse/internal/console/web"
	"gatehouse.dev/gatehouse/internal/contract/consolepath"
)

const rowsPerPage = 50

// Register adds the package's pages.
func Register(router *web.Router) {
	const approval, alike = "/approvals/{namespace}/{name}", consolepath.Inbox + "/{namespace}/{likeness}"
	router.Live(consolepath.Inbox, showInbox, watchQueue)
	router.Live(approval, showApproval, watchQueue)
	router.Handle("POST "+approval, submitApproval)
	router.Live(alike, showAlike, watchQueue)
	router.Handle("POST "+alike, submitAlike)
}

func watchQueue(r *web.Request, changed func()) error {
	return index.Watch(r.Context(), r.Session.Index, index.PendingApprovals, queueNamespace(r), changed)
}

type listPage struct {
	*queue
	// showOthers is set on the tab of what the person cannot approve.
	showOthers         bool
	mineURL, othersURL string
	rows               []*group
	pages              view.Pages
}

func showInbox(r *web.Request) (web.Response, error) {
	q, err := readQueue(r)
	if err != nil {
		return nil, err
	}
	p := listPage{queue: q, showOthers: r.Query("for") == "others", mineURL: r.With("for", "", "page", ""), othersURL: r.With("for", "others", "page", "")}
	groups := q.mine
	if p.showOthers {
		groups = q.others
	}
	p.rows, p.pages = web.Paginate(r, groups, rowsPerPage)
	title := "Inbox"
	if waiting := countCalls(q.mine); waiting > 0 {
		title = fmt.Sprintf("(%s) Inbox", view.Number(waiting))
	}
	return web.Page{Title: title, Section: consolepath.Inbox, Live: true, Body: listBody(p)}, nil
}
