package web

import (
	"net/http"

	"gatehouse.dev/gatehouse/internal/console/view"
)

// Prompt is a page for a person who is not signed in, with one link that leads on.
type Prompt struct {
	Status               int
	Title, Cause, Advice string
	Label, To            string
}

func (p Prompt) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	render(r.Context(), w, p.Status, view.Layout(view.Frame{Title: p.Title}, view.SignInPrompt(p.Title, p.Cause, p.Advice, p.Label, p.To)))
}
