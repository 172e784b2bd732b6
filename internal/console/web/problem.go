package web

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"gatehouse.dev/gatehouse/internal/console/view"
)

type badInput struct{ error }

// BadInput returns an error about what the person sent. Its message should name the fix.
func BadInput(format string, args ...any) error { return badInput{fmt.Errorf(format, args...)} }

// StatusOf returns the HTTP status for an error. A form that shows the error beside what was typed uses it too.
func StatusOf(err error) int {
	switch {
	case errors.As(err, &badInput{}), apierrors.IsBadRequest(err), apierrors.IsInvalid(err):
		return http.StatusBadRequest
	case apierrors.IsForbidden(err):
		return http.StatusForbidden
	case apierrors.IsNotFound(err):
		return http.StatusNotFound
	case apierrors.IsConflict(err), apierrors.IsAlreadyExists(err):
		return http.StatusConflict
	case errors.As(err, new(*url.Error)), apierrors.IsUnauthorized(err), apierrors.IsServiceUnavailable(err), apierrors.IsTimeout(err), apierrors.IsTooManyRequests(err):
		return http.StatusBadGateway
	}
	return http.StatusInternalServerError
}

func problemPage(err error) Page {
	status, title, advice := StatusOf(err), "That did not work", "Go back and try again."
	switch status {
	case http.StatusForbidden:
		title, advice = "You do not have access", "If your rights are in another namespace, choose it above. Otherwise ask a cluster administrator for the role."
	case http.StatusNotFound:
		title, advice = "Not found", "It may have been deleted. Check the link and the namespace."
	case http.StatusBadGateway:
		title, advice = "The cluster does not answer", "Check that the API server can be reached and that your credentials are valid, then reload."
	}
	return Page{Title: title, Status: status, Body: view.Problem(title, view.Sentence(err), advice)}
}

// Problem tells a person who is not signed in what went wrong, and what to do.
func Problem(w http.ResponseWriter, r *http.Request, status int, title, advice string) {
	render(r.Context(), w, status, view.Layout(view.Frame{Title: title}, view.Problem(title, "", advice)))
}
