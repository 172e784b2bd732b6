// Package console is the web console. It renders pages on the server, and acts only as the person who is signed in.
// kubectl gatehouse ui serves it on loopback, and cmd/console serves it in a cluster.
package console

import (
	"context"
	"net/http"
	"net/url"

	"gatehouse.dev/gatehouse/internal/console/batches"
	"gatehouse.dev/gatehouse/internal/console/inbox"
	"gatehouse.dev/gatehouse/internal/console/overview"
	"gatehouse.dev/gatehouse/internal/console/policies"
	"gatehouse.dev/gatehouse/internal/console/rundetail"
	"gatehouse.dev/gatehouse/internal/console/runlist"
	"gatehouse.dev/gatehouse/internal/console/session"
	"gatehouse.dev/gatehouse/internal/console/start"
	"gatehouse.dev/gatehouse/internal/console/view"
	"gatehouse.dev/gatehouse/internal/console/web"
	"gatehouse.dev/gatehouse/internal/contract/consolepath"
)

// SignIn is a way to sign people in.
type SignIn interface {
	// Register adds the routes that start sessions, and returns the handler for a person who has none.
	Register(mux *http.ServeMux, sessions *session.Store) http.HandlerFunc
}

// Options configure a console.
type Options struct {
	// Origin is the scheme and host that people type. Any other host is refused.
	Origin *url.URL
	// Namespaces are tried for a person who may not list the whole cluster.
	Namespaces []string
	SignIn     SignIn
}

// New returns the console's handler. Its sessions end with ctx.
func New(ctx context.Context, o Options) http.Handler {
	mux, sessions := http.NewServeMux(), session.NewStore(ctx, o.Origin, o.Namespaces)
	router := &web.Router{Mux: mux, Sessions: sessions, SignIn: o.SignIn.Register(mux, sessions)}
	for _, register := range []func(*web.Router){
		inbox.Register, runlist.Register, rundetail.Register, start.Register, batches.Register, policies.Register, overview.Register,
	} {
		register(router)
	}
	router.Handle("GET /{$}", func(r *web.Request) (web.Response, error) {
		return web.Redirect{To: consolepath.InNamespace(consolepath.Inbox, r.Namespace)}, nil
	})
	router.Handle("GET /", notFound)
	mux.Handle("GET /static/", view.Static())
	mux.HandleFunc("POST /signout", func(w http.ResponseWriter, r *http.Request) {
		if s := sessions.Of(r); s != nil {
			s.End()
		}
		web.Prompt{Status: http.StatusOK, Title: "You are signed out", Advice: "You can close this tab.", Label: "Sign in again", To: "/"}.ServeHTTP(w, r)
	})
	return guard(o.Origin, sessions.ServePrivatePath(mux))
}

func notFound(*web.Request) (web.Response, error) {
	const title = "No such page"
	return web.Page{Title: title, Status: http.StatusNotFound, Body: view.Problem(title, "", "Check the link, or choose a page from the menu.")}, nil
}
