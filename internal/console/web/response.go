package web

import (
	"cmp"
	"context"
	"io"
	"mime"
	"net/http"
	"strings"

	"github.com/a-h/templ"

	"gatehouse.dev/gatehouse/internal/console/view"
	"gatehouse.dev/gatehouse/internal/text"
)

// Response is a Page, a Redirect or a File.
type Response interface {
	write(w http.ResponseWriter, r *Request)
}

// Page is a body inside the console's frame.
type Page struct {
	Title string
	// Section is the path of the list that the page belongs to, such as consolepath.Runs.
	Section string
	// Live has the browser open the stream that Router.Live serves at this URL.
	Live bool
	// Status is 200 by default.
	Status int
	Body   templ.Component
}

func (p Page) write(w http.ResponseWriter, r *Request) {
	frame := view.Frame{
		Title: p.Title, Section: p.Section, Live: p.Live, User: r.Session.User.Username,
		Namespace: r.Namespace, Namespaces: r.Session.Index.Namespaces(), NamespaceInPath: r.PathValue("namespace") != "",
	}
	if !isRefresh(r.Request) {
		frame.Notice = r.Session.TakeNotice()
	}
	render(r.Context(), w, cmp.Or(p.Status, http.StatusOK), view.Layout(frame, p.Body))
}

// render spells out invisible and bidirectional characters in the whole document, so that no page can forget to.
func render(ctx context.Context, w http.ResponseWriter, status int, document templ.Component) {
	var html strings.Builder
	if err := document.Render(context.WithoutCancel(ctx), &html); err != nil {
		http.Error(w, "The page could not be made: "+text.Escape(err.Error()), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, text.EscapeProse(html.String())) // The browser may have gone.
}

// Redirect leads to a path of the console.
type Redirect struct {
	To string
	// Notice, if set, tells the person there what was done.
	Notice string
}

func (d Redirect) write(w http.ResponseWriter, r *Request) {
	if d.Notice != "" {
		r.Session.SetNotice(d.Notice)
	}
	http.Redirect(w, r.Request, d.To, http.StatusSeeOther)
}

// File is a download. A browser never displays it.
type File struct {
	Name string
	// Write writes the content. An error before the first byte becomes a page; a later one breaks off the download.
	Write func(io.Writer) error
}

func (f File) write(w http.ResponseWriter, r *Request) {
	content := &attachment{w: w, name: f.Name}
	switch err := f.Write(content); {
	case err == nil:
		content.start()
	case content.started:
		panic(http.ErrAbortHandler) // Otherwise the browser would keep a part as the whole file.
	default:
		problemPage(err).write(w, r)
	}
}

// attachment sends a download's headers before its first byte.
type attachment struct {
	w       http.ResponseWriter
	name    string
	started bool
}

func (a *attachment) start() {
	if !a.started {
		a.started = true
		a.w.Header().Set("Content-Type", "application/octet-stream")
		a.w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": text.Name(a.name)}))
	}
}

func (a *attachment) Write(p []byte) (int, error) {
	a.start()
	return a.w.Write(p)
}
