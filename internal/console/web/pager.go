package web

import (
	"strconv"

	"gatehouse.dev/gatehouse/internal/console/view"
)

// Paginate returns the part of a list that the query parameter "page" asks for. A number out of range gives the nearest page.
func Paginate[T any](r *Request, all []T, size int) ([]T, view.Pages) {
	last := max(1, (len(all)+size-1)/size)
	page, _ := strconv.Atoi(r.Query("page")) // Anything else is the first page.
	page = min(max(page, 1), last)
	start, end := (page-1)*size, min(page*size, len(all))
	pages := view.Pages{First: start + 1, Last: end, Total: len(all)}
	if page > 1 {
		pages.Previous = r.With("page", strconv.Itoa(page-1))
	}
	if page < last {
		pages.Next = r.With("page", strconv.Itoa(page+1))
	}
	return all[start:end], pages
}
